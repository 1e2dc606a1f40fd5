from itertools import product

from hypothesis import given, settings
from hypothesis import strategies as st

from toyadmos2_builder.benchmark.partial import Portion
from toyadmos2_builder.benchmark.wavs import Wav
from toyadmos2_builder.exchange.release.index import MAX_SHARDS, USUAL_QUOTA_BYTES
from toyadmos2_builder.exchange.release.shards import SHARD_BYTES, Packed, plan_shards
from toyadmos2_builder.task.snr import Snr

SNRS = ("clean", "6dB", "0dB", "-6dB")


def planned(snrs, machines, domains, size=lambda domain, split: 1000, clips=2):
    """Shards by name, for `clips` WAVs in every cell."""
    cells = list(product(snrs, machines, domains, ("train", "test"), range(clips)))
    wavs = [
        Packed(
            row,
            Wav(f"{snr}/{machine}/{split}/{domain}{n}", "", 16000, (size(domain, split) - 44) // 2, 1, 16),
            Portion(Snr.parse(snr), machine, split),
            domain,
        )
        for row, (snr, machine, domain, split, n) in enumerate(cells)
    ]
    shards = plan_shards(wavs, list(product(machines, domains)))
    assert sorted(row for shard in shards for run in shard.rows for row in run) == list(range(len(wavs)))
    assert len({shard.name for shard in shards}) == len(shards) <= MAX_SHARDS
    assert all(len({item.portion.split for item in shard.items}) == 1 for shard in shards)
    return {shard.name: {item.wav.path: item.wav.size for item in shard.items} for shard in shards}


def test_a_new_snr_or_domain_leaves_the_other_shards_as_they_are():
    before = planned(SNRS[:2], "AB", ["source", "target"])
    after = planned(SNRS, "AB", ["source", "target", "another"])
    assert (len(before), len(after)) == (16, 48)
    assert before.items() <= after.items()


def test_past_the_file_limit_the_large_shards_still_stay():
    def size(domain, split):
        return 200_000_000 if (domain, split) == ("source", "train") else 5_000_000

    domains = ["source", "t1", "t2", "t3", "t4"]
    before, after = planned(SNRS, "AB", domains, size), planned(SNRS, "AB", [*domains, "t5"], size)
    large = {name: wavs for name, wavs in before.items() if sum(wavs.values()) > 100_000_000}
    assert len(before) == 80
    assert len(large) == 8
    assert large.items() <= after.items()


def test_a_large_domain_is_cut():
    shards = planned(["clean"], "A", ["source"], lambda domain, split: SHARD_BYTES // 4, clips=10)
    assert [len(shards[f"audio.train.clean.A.source{part}.zip"]) for part in ("", ".part2", ".part3")] == [4, 4, 2]


def test_any_names_give_flat_and_distinct_file_names():
    shards = planned(["2.5dB"], ["../a", "a.b", "a"], ["b.c", "c", "\N{SNOWMAN}"])
    assert len(shards) == 18
    assert all(name.isascii() and "/" not in name for name in shards)


@settings(max_examples=15)
@given(st.integers(1, 50), st.integers(1, 4), st.integers(1, 4), st.floats(1e-6, 1))
def test_whatever_fits_a_record_in_bytes_fits_it_in_files(snrs, machines, domains, share):
    size = int(share * USUAL_QUOTA_BYTES / (4 * snrs * machines * domains)) + 1
    shards = planned([f"{snr}dB" for snr in range(snrs)], "ABCD"[:machines], "wxyz"[:domains], lambda *cell: size)
    assert sum(map(len, shards.values())) == 4 * snrs * machines * domains


def test_a_release_past_the_usual_quota_still_fits_a_record_in_files():
    shards = planned(SNRS, "AB", ["source", "target"], lambda *cell: SHARD_BYTES // 2, clips=25)
    assert sum(map(len, shards.values())) == 800
    assert max(sum(wavs.values()) for wavs in shards.values()) <= 9 * SHARD_BYTES
