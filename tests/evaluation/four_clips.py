"""Four test clips with scores, and their official score by hand."""

from scipy.stats import hmean

FOUR = [
    ("section_00_source_test_normal_0000_a_1.wav", 0.1),
    ("section_00_source_test_anomaly_0000_a_1.wav", 0.4),
    ("section_00_target_test_normal_0000_a_2.wav", 0.5),
    ("section_00_target_test_anomaly_0000_a_2.wav", 0.9),
]
BLIND = [(f"section_00_000{number}.wav", score) for number, (_, score) in enumerate(FOUR)]
SCORES, DECISIONS = "anomaly_score_fan_section_00_test.csv", "decision_result_fan_section_00_test.csv"
OFFICIAL = hmean([1, 0.5, 0.5 + 0.5 * (0.05 - 0.005) / 0.095])
