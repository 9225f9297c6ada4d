"""Rewrites the tables and plots in docs/. `python -m bench speed`, `accuracy` or `edits` runs one part."""

import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import cpuinfo
import matplotlib.pyplot as plt
import numpy as np

from bench import accuracy, edits
from bench.speed import limits
from fastintrinsic.kernels.runtime.threads import thread_count

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("FASTINTRINSIC_DATA", ROOT.parent / "shared" / "data"))


def fill(page, name, text):
    """Replace what stands between two marks in a page."""
    path = ROOT / "docs" / page
    marks = f"<!-- {name} -->", f"<!-- /{name} -->"
    path.write_text(re.sub(".*".join(marks), lambda _: f"\n{text}\n".join(marks), path.read_text(), flags=re.DOTALL))


def table(header, rows):
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in (header, ["---"] * len(header), *rows))


def rounded(value):
    return f"{value:,.0f}" if value >= 99.5 else f"{value:.0f}" if value >= 9.95 else f"{value:.2g}"


def factor(value):
    return f"{value:.2f}x" if value < 9.95 else f"{value:.0f}x"


def save(figure, name):
    figure.tight_layout()
    figure.savefig(ROOT / "docs/pictures" / name, dpi=80)


def speed():
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder, "results.json")
        finished = subprocess.run(
            [
                sys.executable,
                "-m",
                "pytest",
                "bench",
                "-q",
                "-Wdefault",
                "--durations=8",
                "--benchmark-quiet",
                f"--benchmark-json={results}",
            ],
            cwd=ROOT,
        )
        runs = [run for run in json.loads(results.read_text())["benchmarks"] if run["extra_info"]]
    groups, leads = {}, {}
    for run in runs:
        info, seconds = run["extra_info"], run["extra_info"].get("time", run["stats"]["min"])
        lead = info.get("peer_time") and info["peer_time"] / info["one_thread" if info["serial"] else "time"]
        ratio = factor(lead) if lead else ""
        ratio += f" on one thread ({factor(info['peer_time'] / seconds)} on all)" if lead and info["serial"] else ""
        memory = f"{info['memory'] / 1e6:,.0f}" if info.get("memory") else ""
        memory += f" ({info['peer_memory'] / info['memory']:.1f}x)" if info.get("peer_memory") else ""
        scaling = f"{info['one_thread'] / seconds:.2f}x" if info.get("one_thread") else ""
        row = (info["work"], info["size"], rounded(1000 * seconds), info.get("peer") or "", ratio, scaling, memory)
        group = Path(run["fullname"].split("::")[0]).stem.removeprefix("test_")
        groups.setdefault(group, []).append(row)
        if lead and group in ("methods", "blocks") and not re.search("`decompose`|boosted|reusing", info["peer"]):
            leads[f"{info['work'].replace('`', '')}, {info['size']}: {info['peer']}"] = lead
    for name, rows in groups.items():
        fill(
            "speed.md",
            name,
            table(
                [
                    "Work",
                    "Size",
                    "Time (ms)",
                    "Compared with",
                    "Its time over ours",
                    "One thread's time over all cores'",
                    "Peak MB (and its peak over ours)",
                ],
                rows,
            ),
        )
    arithmetic, bandwidth, rows = limits.measure()
    machine = f"{cpuinfo.get_cpu_info()['brand_raw']}, {thread_count(None)} cores"
    fill(
        "speed.md",
        "machine",
        f"Measured on {machine}. One core does {arithmetic / 1e9:.0f} GFLOP/s in float32 "
        f"and copies {bandwidth / 1e9:.0f} GB/s.",
    )
    fill(
        "speed.md",
        "limits",
        table(
            ["Kernel", "Limit", "Share of it reached"], [(name, bound, f"{share:.0%}") for name, bound, share in rows]
        ),
    )
    figure, axes = plt.subplots(figsize=(11, 0.22 * len(leads) + 0.8))
    axes.barh(list(leads)[::-1], list(leads.values())[::-1], log=True)
    axes.axvline(2, color="black", linewidth=1)
    axes.set(xlabel="the peer's time over ours, on equal threads (the line marks 2)", ymargin=0.01)
    axes.tick_params(axis="y", labelsize=8)
    save(figure, "speed.png")
    finished.check_returncode()
    if len(rows) < len(limits.KERNELS):
        sys.exit("some kernels of bench/speed/limits.py did not run")


def errors():
    rows = [
        (name, *(f"{row[column]:.3g}" if column in row else "" for column in accuracy.REAL))
        for name, row in accuracy.real_photographs(DATA).items()
    ]
    fill("accuracy.md", "real", table(["Method", *accuracy.REAL], rows))
    sets = accuracy.ground_truth(DATA)
    for name in accuracy.METHODS:
        accuracy.scores(name, sets["MIT"][:1] + sets["Sintel"][:1])  # compiles
    scores = {name: [accuracy.scores(name, examples) for examples in sets.values()] for name in accuracy.METHODS}
    fill(
        "accuracy.md",
        "methods",
        table(["Method", *sets], [(name, *(f"{a:.4f} ({b:.3f})" for a, b, _ in row)) for name, row in scores.items()]),
    )
    figure, axes = plt.subplots(figsize=(10, 5))
    for (name, ((lmse, _, seconds), *_)), marker in zip(scores.items(), itertools.cycle("osD^")):
        if accuracy.METHODS[name]:
            axes.plot(1000 * seconds, lmse, marker, label=name.replace("`", ""))
    axes.set(xlabel="ms for one MIT object", ylabel="LMSE", xlim=0, ylim=0)
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize=8)
    save(figure, "error_against_time.png")
    fill(
        "accuracy.md",
        "weiss",
        table(
            ["Method", "LMSE", "si-MSE"],
            [(n, f"{m['lmse']:.4f}", f"{m['si_mse']:.3f}") for n, m in accuracy.sequences(DATA).items()],
        ),
    )

    rows = [(name, *(f"{a:.4f} ({b:.3f})" for a, b in row)) for name, row in accuracy.working_sizes(DATA).items()]
    fill("speed.md", "sizes", table(["Method", "Sintel, mirrored", "MIT, enlarged"], rows))

    stumps, baseline, *abc = accuracy.paper_figures()
    angles = accuracy.light_angle_errors()
    rows = [
        ("Stumps, 1,000 fresh samples", "89%", f"{stumps:.0%}"),
        ("Logistic Retinex, the same", "60%", f"{baseline:.0%}"),
    ]
    rows += [("a, b, c", "-1.2, 1.62, 2.3", ", ".join(f"{value:.2f}" for value in abc))]
    rows += [('`"auto"` within 22.5 degrees (chance: 29%)', "", f"{np.mean(angles <= 22.5):.0%}")]
    fill("accuracy.md", "paper", table(["", "Paper", "Ours"], rows))
    rows = [(name, f"{error:.4f}", f"{hue:.4f}") for name, (error, hue) in accuracy.delighting(DATA).items()]
    fill("accuracy.md", "delight", table(["", "Scale-invariant error", "Chromaticity error"], rows))
    fill(
        "accuracy.md",
        "hints",
        table(["si-MSE without hints", "With three dabs"], [[f"{error:.4f}" for error in accuracy.hinting(DATA)]]),
    )
    rows = [(name, f"{flicker:.2f}", f"{error:.2f}") for name, (flicker, error) in accuracy.steadiness(DATA).items()]
    fill(
        "accuracy.md",
        "video",
        table(["Shot", "Flicker, over that of separate calls", "LMSE, over that of separate calls"], rows),
    )


def edit_errors():
    for kind, results in ("shadows", edits.shadow_results), ("pages", edits.page_results):
        scores = edits.scores(DATA / "real" / kind, results) | accuracy.published(DATA)[kind]
        rows = [(name, f"{score:.2f}") for name, score in scores.items()]
        fill(f"guides/{kind}.md", kind, table(["Method", "Mean CIELAB distance"], rows))


PARTS = {"speed": speed, "accuracy": errors, "edits": edit_errors}
if __name__ == "__main__":
    for part in sys.argv[1:] or ["accuracy", "edits", "speed"]:  # the others compile most of what is timed
        PARTS[part]()
