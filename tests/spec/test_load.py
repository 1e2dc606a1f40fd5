import json
import re
from importlib.resources import files

import jsonschema
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from tests.builders import small_spec
from toyadmos2_builder.base.errors import SpecError
from toyadmos2_builder.spec.load import SHIPPED, dump_spec, load_spec, shipped_names

SPEC = """\
spec_version: 1
name: pumps
mix:
  snr_db: [clean, 6]
machines:
  Pump:
    source:
      select: {model: B, speed: [1, 3]}
      noise: N1
      train: 10
      test: {normal: 5, anomaly: 4, damage: [low, high]}
    target:
      extends: source
      select: {model: D}
      train: 2
"""


@pytest.fixture
def load(tmp_path):
    def run(text=SPEC, *overrides):
        file = tmp_path / "spec.yaml"
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_spec(file, overrides=overrides, origin="spec.yaml")

    return run


def test_defaults(load):
    spec = load(SPEC.replace("  snr_db: [clean, 6]\n", ""))
    assert (spec.version, spec.seed, spec.sample_rate, spec.clip_seconds) == ("1.0.0", 0, 16000, None)
    assert (spec.channels, spec.resampler, spec.level, spec.gain) == ("separate", "soxr", "source", "fixed")
    assert (spec.snr_db, spec.split_by, spec.baseline) == ((None,), (), {"detector": "ae", "epochs": 100})
    assert [(domain.role, domain.section) for domain in spec.domains] == [("source", "00"), ("target", "00")]


def test_another_detector_does_not_get_the_autoencoders_options(load):
    assert load(SPEC + "baseline: {detector: gmm, rate: 1e-3, tag: '7', fast: true}").baseline == {
        "detector": "gmm",
        "rate": 0.001,
        "tag": "7",
        "fast": True,
    }


def test_values_keep_their_written_text(load):
    text = SPEC.replace("[1, 3]", "[00, 08, 010, 1.50, 1e3, no, 12:30]").replace("N1", "off") + "version: 1.10\n"
    spec = load(text.replace("train: 10", "train: 010"))
    assert spec.domains[0].select["speed"] == ("00", "08", "010", "1.50", "1e3", "no", "12:30")
    assert (spec.domains[0].noise, spec.version, spec.domains[0].train) == (("off",), "1.10", 10)
    assert load(dump_spec(spec)) == spec == load_spec(spec.data)


def test_extends_merges_key_by_key_and_null_removes(load):
    spec = load(
        SPEC
        + "    far:\n      extends: target\n      select: {speed: null}\n      train: {count: all, select: {unit: 1}}\n"
        + "      test: {anomaly: {select: {defect: a}}, damage: null}\n"
    )
    _, target, far = spec.domains
    assert (target.select, target.noise, target.damage) == (
        {"model": ("D",), "speed": ("1", "3")},
        ("N1",),
        ("low", "high"),
    )
    assert (far.select, far.train, far.train_select) == ({"model": ("D",)}, "all", {"unit": ("1",)})
    assert (far.normal, far.anomaly, far.anomaly_select, far.damage) == (5, 4, {"defect": ("a",)}, ())
    assert spec.where("machines", "Pump", "far", "select", "model") == ("spec.yaml", 14)
    assert spec.where("machines", "Pump", "target", "select", "speed", 1) == ("spec.yaml", 8)


def test_a_plain_count_replaces_an_inherited_selection(load):
    spec = load(SPEC.replace("anomaly: 4", "anomaly: {count: 4, select: {defect: a}}") + "      test: {anomaly: 3}\n")
    assert [(domain.anomaly, domain.anomaly_select) for domain in spec.domains] == [(4, {"defect": ("a",)}), (3, {})]


def test_an_exclusion_is_not_weakened_by_the_one_that_it_inherits(load):
    text = SPEC.replace("noise: N1", "noise: N1\n      exclude: {take: bad}")
    with pytest.raises(SpecError, match=r"line 17: .*target\.exclude adds unit to the inherited take"):
        load(text + "      exclude: {unit: 2}")
    assert load(text + "      exclude: {unit: 2, take: null}").domains[1].exclude == {"unit": ("2",)}
    assert load(text + "      exclude: {unit: 2, take: bad}").domains[1].exclude == {"take": ("bad",), "unit": ("2",)}
    assert load(text + "      exclude: {take: worse}").domains[1].exclude == {"take": ("worse",)}


def test_take_beside_other_columns_does_not_make_each_take_a_group(load):
    assert load(SPEC + "split_by: [take, series]") == load(SPEC + "split_by: series")
    with pytest.raises(SpecError, match="recording must stand alone"):
        load(SPEC + "split_by: [take, recording]")


def test_role_is_not_inherited_and_a_later_domain_may_be_extended():
    test = {"normal": 1, "anomaly": 1}
    domains = {"b": {"extends": "a", "train": 0}, "a": {"role": "source", "section": 7, "train": 1, "test": test}}
    spec = load_spec({"spec_version": 1, "name": "x", "machines": {"M": domains}})
    assert [(d.name, d.role, d.section) for d in spec.domains] == [("b", "target", "7"), ("a", "source", "7")]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: "---\n" + text.replace("\n", "  \n\n") + "---\n",
        lambda text: text.replace("model", "Model").replace("clean", "Clean").replace("low", "LOW"),
        lambda text: text.replace("train: 10", "train: '10'").replace("6]", "6.0]").replace(": B", ": ' B '"),
        lambda text: (
            text.replace("source:", "source: &s")
            .replace("extends: source", "<<: *s")
            .replace("{model: D}", "{model: D, speed: [1, 3]}")
        ),
        lambda text: json.dumps(YAML(typ="safe").load(text), indent="\t", separators=(",", ":\t")),
        lambda text: json.dumps(YAML(typ="safe").load(text), separators=(",", ":")),
        lambda text: json.dumps({"$schema": "/tools/schema.json", **YAML(typ="safe").load(text)}),
    ],
)
def test_other_ways_to_save_it_give_the_same_spec(load, change):
    assert load(change(SPEC)) == load()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("noise: N1", "nosie: N1", "line 9: machines.Pump.source has the unknown key 'nosie'. Did you mean 'noise'?"),
        ("name:", "Name:", "line 2: the spec has the unknown key 'Name'. Did you mean 'name'?"),
        ("train: 2", "train: 2\n      train: 3", "line 16: the key 'train' is repeated from spec.yaml, line 15"),
        ("train: 10", "train: -1", "line 10: machines.Pump.source.train is -1; expected a whole number of clips"),
        ("train: 10", "train: 1,500", "train is '1,500'; expected a whole number"),
        ("train: 10", "train: true", "train is true; expected"),
        ("train: 10", "train: al", "Did you mean 'all'?"),
        ("      train: 2\n", "", "line 12: machines.Pump.target lacks 'train'"),
        ("anomaly: 4, ", "", "line 11: machines.Pump.source.test lacks 'anomaly'"),
        ("normal: 5", "normal: 1,500", "Inside braces a comma starts a new key"),
        ("[1, 3]", "1, 3", "line 8: machines.Pump.source.select.3 has no value"),
        ("[1, 3]", "[]", "select.speed is []; expected a value, a list"),
        ("[1, 3]", "[1, 1]", "lists '1' twice"),
        ("{model: D}", "{sped: null}", "Did you mean 'speed'?"),
        ("{model: D}", "{model: D, Model: E}", "names the column 'model' twice"),
        ("extends: source", "extends: sorce", "line 13: machines.Pump.target.extends is 'sorce', which is no domain"),
        ("noise: N1", "noise: N1\n      extends: target", "goes in a circle: source -> target -> source"),
        ("extends: source", "extends: target", "goes in a circle: target -> target"),
        ("train: 2", "train: 2\n      section: 01", "line 16: section '01' of Pump has no source, only target"),
        ("train: 2", "train: 2\n      noise: null", "line 12: machines.Pump.target has no noise"),
        ("[clean, 6]", "[6, 6.0]", "line 4: mix.snr_db lists 6 twice"),
        ("[clean, 6]", "[0, -0.0]", "lists 0 twice"),
        ("[clean, 6]", "[.nan]", "mix.snr_db[0] is '.nan'; expected clean, or a number"),
        ("[clean, 6]", "[1e999]", "mix.snr_db[0] is '1e999'"),
        ("[clean, 6]", "[claen]", "Did you mean 'clean'?"),
        ("[clean, 6]", "", "mix.snr_db is empty"),
        ("[clean, 6]", "6, 0", "expected a list such as [clean, 6, 0, -6]"),
        ("[clean, 6]", "[6]\n  gain: balance", "line 5: mix.gain is 'balance'; expected fixed or balanced. Did you"),
        ("  snr_db", "snr_db", "It belongs under mix"),
        ("  snr_db", "\tsnr_db", "Indent with spaces"),
        (
            "[clean, 6]",
            "[clean, 6",
            "line 5: this is not valid YAML or JSON: while parsing a flow sequence, from line 4",
        ),
        ("name: pumps", "name: !!python/name:os.system x", "has no use for the tag"),
        ("name: pumps", "name: &a [*a]", "nested more than 20 deep"),
        ("mix:", "---\nmix:", "line 4: a second document"),
        (
            "spec_version: 1",
            "spec_version: 2\nnovelty: 1",
            "line 1: spec_version is 2, and this release reads 1. Upgrade",
        ),
        ("mix:", "split_by: [recording, unit]\nmix:", "recording must stand alone"),
        ("mix:", "publish: {sources: [{paths: /data/*}]}\nmix:", "expected a glob relative to the corpus"),
        ("mix:", "corpus: {patterns: [{path: '/a/*.wav', label: noise}]}\nmix:", "line 3: corpus.patterns[0]: '/a/*"),
        ("train: 10", "train: 2500000", "line 7: the counts come to 2,500,028 clips, so 5,000,056 rows"),
    ],
)
def test_one_mistake_gives_one_message_with_its_line(load, old, new, message):
    assert old in SPEC
    with pytest.raises(SpecError, match=re.escape(message)) as caught:
        load(SPEC.replace(old, new, 1))
    assert str(caught.value).startswith("spec.yaml, line ")


def test_all_faults_are_reported_at_once(load):
    text = SPEC.replace("name: pumps", "name: a\nname: b\nseed: x").replace("[clean, 6]", "[6, 6]")
    with pytest.raises(SpecError, match="has 4 faults") as caught:
        load(text.replace("extends: source", "extends: none"))
    assert re.findall(r"- spec.yaml, line (\d+)", str(caught.value)) == ["3", "4", "15", "6"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the spec is empty"),
        ("".join(f"k{n}: 1\n" for n in range(99)), "too many faults"),
        ("- a", "expected a mapping with spec_version"),
        ("name: Müller".encode("cp1252"), "not UTF-8"),
        (b"PAR1....", "Parquet"),
        ("#" * 1_000_001, "larger than 1,000,000 bytes"),
        ("a: " + "[" * 100, "nested more than 20 deep"),
        ("".join(f"k{n}: &a{n} [{f'*a{n - 1}' if n else 1}]\n" for n in range(30)), "nested more than 20 deep"),
        ("".join(f"k{n}: &a{n} [{(f'*a{n - 1}, ' if n else '1, ') * 9}]\n" for n in range(9)), "limit of 20,000 keys"),
        (f"a: &a {'x' * 2000}\nb: [{'*a, ' * 600}]", "limit of 1,000,000 characters"),
        (
            SPEC.replace("[1, 3]", str(list(range(300))))
            + "".join(f"    d{n}: {{extends: source, train: 1}}\n" for n in range(100)),
            "limit of 20,000 keys",
        ),
    ],
    ids=range(11),
)
def test_files_that_are_no_spec_or_past_a_limit(load, content, message):
    with pytest.raises(SpecError, match=message):
        load(content)


def test_a_missing_file_suggests_a_shipped_name(tmp_path):
    with pytest.raises(SpecError, match="Did you mean 'table3'"):
        load_spec("table-3")
    with pytest.raises(SpecError, match="cannot read it"):
        load_spec(tmp_path)


def test_overrides_apply_before_extends(load):
    spec = load(
        SPEC,
        *("mix.level=clip", "mix.snr_db=[clean, 0]", "mix.snr_db[1]=-3", f"seed={2**130}", "version=1.10"),
        *("machines.Pump.source.test.normal=9", "machines.Pump.source.train.select.unit=08"),
        "machines.Pump.source.select.speed=null",
    )
    assert (spec.level, spec.snr_db, spec.seed, spec.version) == ("clip", (None, -3.0), 2**130, "1.10")
    source, target = spec.domains
    assert (source.train, source.train_select, target.normal, target.select) == (
        10,
        {"unit": ("08",)},
        9,
        {"model": ("D",)},
    )
    assert load_spec("table3", overrides=["machines.ToyTrain=null", "mix.snr_db=null"]).machines == ("ToyCar",)
    dotted = load_spec(small_spec(["v1.2"]), overrides=["machines.v1.2.source.train=4"])
    assert load_spec(dotted, overrides=["seed=1"]).domains[0].train == 4


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("mix.level", "expected KEY=VALUE"),
        ("mix..level=1", "names joined by dots"),
        ("mix.levl=clip", "Did you mean 'level'"),
        ("mix.level=loud", "mix.level is 'loud'"),
        ("mix.snr_db=[1,", "not valid YAML"),
        ("mix.snr_db.7=1", "is a list of 2"),
        ("machines.pump.source.train=1", "Did you mean 'Pump'"),
        ("machines.Pump.source.select.sped=null", "has no value"),
    ],
)
def test_a_bad_override_is_named(load, override, message):
    with pytest.raises(SpecError, match=message) as caught:
        load(SPEC, override)
    assert str(caught.value).startswith(f"--set {override}: ")


def test_python_values():
    assert load_spec(small_spec(mix={"snr_db": np.array([6, 0])}, seed=np.int64(3))).snr_db == (6.0, 0.0)
    with pytest.raises(SpecError, match="is 'nan'"):
        load_spec(small_spec(mix={"level": float("nan")}))
    with pytest.raises(SpecError, match="seed is a set"):
        load_spec(small_spec(seed={1}))


@settings(max_examples=25)
@given(
    st.text(st.characters(codec="utf-8"), min_size=1).filter(str.strip)
    | st.sampled_from(["null", "<<", "~", "?0", "True", "\U00010000"])
)
def test_any_text_survives_yaml_and_json(tmp_path_factory, text):
    domain = {"role": "source", "section": text, "select": {"unit": [text]}, "train": 1, "test": 0}
    spec = load_spec({"spec_version": 1, "name": text, "baseline": {"x": text}, "machines": {text: {text: domain}}})
    file = tmp_path_factory.getbasetemp() / "any-text"
    for written in (dump_spec(spec), json.dumps(spec.data)):
        file.write_text(written, "utf-8")
        assert load_spec(file) == spec


JSON = st.recursive(
    st.sampled_from([None, 0, 1, -1, 1.5, True, "", "all", "source", "x"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["count", "select", "path", "x"]), inner)
    ),
    max_leaves=4,
)


@settings(max_examples=80)
@given(st.data())
def test_any_value_anywhere_loads_or_is_explained(data):
    written = holder = json.loads(json.dumps(small_spec(corpus={"patterns": []}, split_by="take", publish={})))
    key = data.draw(st.sampled_from([*holder, *["machines"] * 12]))
    while isinstance(holder[key], dict) and holder[key] and data.draw(st.integers(0, 5)):
        holder = holder[key]
        key = data.draw(st.sampled_from(list(holder)))
    holder[key] = data.draw(JSON)
    try:
        spec = load_spec(written)
    except SpecError as error:
        assert str(error).startswith("spec")
    else:
        assert load_spec(spec.data) == spec


def test_an_editor_accepts_the_shipped_specs_by_the_schema_alone():
    schema = json.loads(files("toyadmos2_builder.spec").joinpath("schema.json").read_text())
    jsonschema.Draft202012Validator.check_schema(schema)
    validator = jsonschema.Draft202012Validator(schema)
    for name in shipped_names():
        validator.validate(YAML(typ="safe").load(SHIPPED / f"{name}.yaml"))
        validator.validate(load_spec(name).data)
    assert not validator.is_valid(small_spec(mix={"snr": 6}))
