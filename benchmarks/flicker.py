"""How often the shoulders' verdict changes in the clips, frame by frame and as tracked."""

import argparse
from collections import Counter
from itertools import pairwise
from pathlib import Path

from squareon import Assessor, Report, Tracker
from squareon.live import LiveAssessor
from squareon.video import read_frames


def get_shoulder_verdict(report: Report) -> str:
    return report.shoulders.verdict if report.shoulders else "not measured"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data, assessor = parser.parse_args().data, Assessor()
    print("| Clips | Seconds | Changes a minute, by frame | Tracked | Tracked verdicts |")
    print("|---|--:|--:|--:|---|")
    groups = {
        "signing": "*.mkv",
        "head turns": "*detection-*male.gif",
        "two people": "*and-male.gif",
    }
    for name, pattern in groups.items():
        seconds, changes, verdict_counts = 0.0, Counter(), Counter()
        for clip in sorted((data / "video").glob(pattern)):
            if name == "head turns" and "and-male" in clip.name:
                continue
            live_assessor, verdicts = LiveAssessor(assessor, Tracker()), {"raw": [], "tracked": []}
            for frame in read_frames(clip):
                report, guidance = live_assessor.update(frame, frame.time_s)
                verdicts["raw"].append(get_shoulder_verdict(report))
                verdicts["tracked"].append(get_shoulder_verdict(guidance.report))
            seconds += frame.time_s
            verdict_counts.update(verdicts["tracked"])
            changes.update({k: sum(a != b for a, b in pairwise(v)) for k, v in verdicts.items()})
        raw, tracked = (60 * changes[mode] / seconds for mode in ("raw", "tracked"))
        proportions = ", ".join(
            f"{n / verdict_counts.total():.0%} {verdict}"
            for verdict, n in verdict_counts.most_common()
        )
        print(f"| {name} | {seconds:.0f} | {raw:.1f} | {tracked:.1f} | {proportions} |")


if __name__ == "__main__":
    main()
