"""Resolve a machine's domains: apply `extends`, and bring each to one form."""

from collections.abc import Mapping, Set
from typing import Any

from toyadmos2_builder.base.errors import listing, suggest
from toyadmos2_builder.base.tables import column_name
from toyadmos2_builder.spec.model import Domain, KeyPath, Selection
from toyadmos2_builder.spec.nodes import Faults, Node, check_size, dotted
from toyadmos2_builder.spec.scene import make_scene
from toyadmos2_builder.spec.values import Between, drawn_from
from toyadmos2_builder.task.words import spelling

_NOT_INHERITED = ("train", "supplemental", "role")


class Resolver:
    """Resolves domains that passed the schema. Those that did not, and those that extend them, are left out."""

    def __init__(self, faults: Faults, cleared: Set[KeyPath]) -> None:
        self.faults, self.cleared = faults, cleared
        self.broken = {keys[:3] for keys in faults.keys}
        self.items = 0

    def machine(self, machine: str, written: Mapping[str, Node]) -> dict[str, Node]:
        done: dict[str, Node | None] = {name: None for name in written if ("machines", machine, name) in self.broken}
        for start in written:
            chain = self.chain(machine, start, written, done)
            for name in reversed(chain):
                parent = written[name].value.get("extends")
                if parent is None or done.get(parent.value) is not None:
                    base = done[parent.value] if parent else None
                    done[name] = self.domain(("machines", machine, name), written[name], base)
                else:
                    done[name] = None
        return {name: node for name in written if (node := done[name]) is not None}

    def chain(self, machine: str, name: str, written: Mapping[str, Node], done: Mapping[str, Any]) -> list[str]:
        """`name` and the domains that it extends, as far as they are still to be resolved."""
        chain: dict[str, None] = {}
        while name not in done:
            chain[name] = None
            if (parent := written[name].value.get("extends")) is None:
                break
            keys = ("machines", machine, name, "extends")
            if parent.value not in written:
                hint = suggest(parent.value, set(written) - {name})
                self.faults.add(parent.place, keys, f"{dotted(keys)} is {parent.value!r}, which is no domain. {hint}")
                break
            if parent.value in chain:
                circle = " -> ".join([*list(chain)[list(chain).index(parent.value) :], parent.value])
                self.faults.add(parent.place, keys, f"{dotted(keys)} goes in a circle: {circle}. Remove one extends.")
                break
            name = parent.value
        return list(chain)

    def domain(self, keys: KeyPath, own: Node, base: Node | None) -> Node | None:
        before = len(self.faults.keys)
        inherited = {key: node for key, node in base.value.items() if key not in _NOT_INHERITED} if base else {}
        own = self.spelled_out(own, keys)
        if "exclude" in inherited and "exclude" in own.value:
            self.check_exclusions(inherited["exclude"], own.value["exclude"], (*keys, "exclude"))
        merged = self.merge(inherited, own, keys).value
        merged.pop("extends", None)
        merged.setdefault("role", Node("source" if str(keys[2]).lower() == "source" else "target", own.place))
        domain = Node(merged, own.place)
        self.items += domain.items()
        check_size(own.place, items=self.items)
        for needed in (("train", "count"), ("test", "normal"), ("test", "anomaly"), ("test", "anomaly", "count")):
            holder = merged[needed[0]]
            holder = holder.value.get(needed[1]) if len(needed) == 3 else holder
            if holder is not None and needed[-1] not in holder.value:
                message = f"{dotted(keys + needed[:-1])} lacks {needed[-1]!r}. Add it: a number of clips, 0, or all."
                self.faults.add(holder.place, keys, message)
        return domain if len(self.faults.keys) == before else None

    def check_exclusions(self, inherited: Node, own: Node, keys: KeyPath) -> None:
        """An exclusion's columns must all match, so merging two would let back in most of what each one drops."""
        added = [name for name, node in own.children() if node.value is not None and name not in inherited.value]
        if added and (unnamed := [name for name in inherited.value if name not in own.value]):
            self.faults.add(
                own.place,
                keys,
                f"{dotted(keys)} adds {listing(added)} to the inherited {listing(unnamed)}, so only recordings that "
                f"match in all of them would be dropped. If you mean that, repeat {unnamed[0]} here. Otherwise write "
                f"{unnamed[0]}: null, or list what to keep under select.",
            )

    def spelled_out(self, node: Node, keys: KeyPath) -> Node:
        """Write short forms in full, so that they merge: a count as a mapping, and one value as a list."""
        key = keys[-1] if len(keys) > 3 else None
        if node.value is None or keys[3:] in (("scene",), ("supplemental",)):
            return node
        if key in ("select", "exclude"):
            return self.selection(node, keys)
        if key in ("noise", "damage", "balance"):
            return self.values(node, keys, str(key))
        if key in ("train", "anomaly") and not isinstance(node.value, dict):
            # A plain count replaces all that it would inherit.
            return Node(
                {"count": node, **dict.fromkeys(("select", "clips_per_take"), Node(None, node.place))}, node.place
            )
        if key == "test" and node.value == 0:
            node = Node({"normal": node, "anomaly": node, "damage": Node(None, node.place)}, node.place)
        if isinstance(node.value, dict):
            return Node({name: self.spelled_out(child, (*keys, name)) for name, child in node.children()}, node.place)
        return node

    def selection(self, node: Node, keys: KeyPath) -> Node:
        columns: dict[str, Node] = {}
        for written, values in node.children():
            if (column := column_name(written)) in columns:
                self.faults.add(values.place, keys, f"{dotted(keys)} names the column {column!r} twice. Keep only one.")
            is_listed = not isinstance(values.value, dict | None)
            columns[column] = self.values(values, (*keys, written), column) if is_listed else values
        return Node(columns, node.place)

    def values(self, node: Node, keys: KeyPath, column: str) -> Node:
        found: dict[str, Node] = {}
        for item in node.value if isinstance(node.value, list) else [node]:
            text = column_name(item.value) if keys[3:] == ("balance",) else spelling(column, item.value)
            if text in found:
                self.faults.add(item.place, keys, f"{dotted(keys)} lists {text!r} twice. Keep only one.")
            found[text] = Node(text, item.place)
        return Node(list(found.values()), node.place)

    def merge(self, base: Mapping[str, Node], own: Node, keys: KeyPath) -> Node:
        merged = dict(base)
        for key, node in own.children():
            if isinstance(node.value, dict) and not self.is_column(keys) and key != "snr_offset_db":
                merged[key] = self.merge(base[key].value if key in base else {}, node, (*keys, key))
            elif node.value is not None:
                merged[key] = node
            elif merged.pop(key, None) is None and self.is_column(keys) and (*keys, key) not in self.cleared:
                # Passing over it would select more than was meant.
                hint = f" To remove an inherited column, name it. {suggest(key, base)}" if base else ""
                message = f"{dotted((*keys, key))} has no value. Give one, or a list in [ ].{hint}"
                self.faults.add(node.place, keys, message)
        return Node(merged, own.place)

    @staticmethod
    def is_column(keys: KeyPath) -> bool:
        return len(keys) > 3 and keys[-1] in ("select", "exclude")


def short_form(domain: dict[str, Any]) -> dict[str, Any]:
    """A resolved domain as it is stored: without empty selections, and with plain counts where nothing narrows them."""

    def tidy(part: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in part.items() if value not in ({}, []) or key == "balance"}

    def counted(part: dict[str, Any]) -> Any:
        return tidy(part) if part.get("select") or {"clips_per_take", "reserve"} & {*part} else part["count"]

    test = tidy(domain["test"]) | {"anomaly": counted(domain["test"]["anomaly"])}
    if "scene" in domain:
        domain = domain | {"scene": tidy(domain["scene"])}
    return tidy(domain) | {"train": counted(domain["train"]), "test": test}


def make_domain(machine: str, name: str, domain: Mapping[str, Any], clip_seconds: float | None) -> Domain:
    """Make the model of a resolved domain that has its defaults."""

    def selection(part: Mapping[str, Any], key: str = "select") -> Selection:
        columns = part.get(key, {}).items()
        return {name: Between(*it["between"]) if isinstance(it, dict) else tuple(it) for name, it in columns}

    train, test, supplemental = domain["train"], domain["test"], domain.get("supplemental", {})
    seconds = domain.get("clip_seconds", clip_seconds)
    return Domain(
        machine=machine,
        name=name,
        role=domain["role"],
        section=domain["section"],
        train=train["count"],
        normal=test["normal"],
        anomaly=test["anomaly"]["count"],
        damage=tuple(test.get("damage", ())),
        select=selection(domain),
        exclude=selection(domain, "exclude"),
        train_select=selection(train),
        test_select=selection(test),
        anomaly_select=selection(test["anomaly"]),
        noise=tuple(domain.get("noise", ())),
        snr_offset_db=drawn_from(domain["snr_offset_db"]),
        balance=tuple(domain["balance"]) if "balance" in domain else None,
        clips_per_take=domain.get("clips_per_take"),
        train_clips_per_take=train.get("clips_per_take"),
        anomaly_clips_per_take=test["anomaly"].get("clips_per_take"),
        reserve=train.get("reserve", 0),
        clip_seconds=seconds and float(seconds),
        supplemental_noise=supplemental.get("noise", 0),
        supplemental_machine=supplemental.get("machine", 0),
        scene=make_scene(domain.get("scene", {})),
    )
