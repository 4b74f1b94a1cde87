"""Grade a constructed class of 60: fifty copies of the worked example, and ten broken notebooks.

    python benchmarks/grading.py [FOLDER]

It uses the command's default limits. The peer is nbclient alone, running the example with no
sandbox and no grading. FOLDER keeps the class and its grades. Exits 1 if a target is missed.
"""

import csv
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

EXAMPLE = Path(__file__).parents[1] / "notebooks" / "6.3_assignment_example.ipynb"
CLASS, MOST_SECONDS = 60, 300


def with_cell(source):
    notebook = json.loads(EXAMPLE.read_bytes())
    notebook["cells"].insert(2, {"cell_type": "code", "source": source})
    return json.dumps(notebook)


def broken():
    """Each file's text, and the status that it should get."""
    return [
        (with_cell("input('Your name? ')"), "checked"),
        (with_cell("%pip install obspy"), "checked"),
        (with_cell("while True: pass"), "checked"),
        (with_cell("while True: print('again')"), "checked"),
        (with_cell("title = “Picks”"), "checked"),
        (with_cell("import os; os._exit(1)"), "needs_review"),
        (with_cell("hoard = []\nwhile True: hoard.append(b'x' * 10**7)"), "needs_review"),
        ("", "needs_review"),
        ("<!DOCTYPE html><html></html>", "needs_review"),
        (with_cell("pass")[:5000], "needs_review"),
    ]


def seconds(*command):
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", *map(str, command)], check=True)
    return time.perf_counter() - started


def main(folder):
    work = broken()
    work += [(with_cell(f"student = {n}"), "checked") for n in range(len(work), CLASS)]
    (folder / "class").mkdir(parents=True)
    for n, (text, _) in enumerate(work):
        name = f"student{n:02}_{1000 + n}_{5000 + n}_hw.ipynb"
        (folder / "class" / name).write_text(text, encoding="utf-8")

    alone = seconds("jupyter", "execute", EXAMPLE)
    grade = "evidencedesk", "grade", folder / "class", "--out", folder / "graded"
    first, again = seconds(*grade), seconds(*grade)
    with (folder / "graded" / "grades.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    right = [row["status"] for row in rows] == [status for _, status in work]
    full = sum(row["scorer_soundness"] == "20" for row in rows)

    print(f"{len(rows)} rows: {dict(Counter(row['status'] for row in rows))}; as expected: {right}")
    print(f"{full} have the scorer's full points")
    print(f"{first:.0f} s (target: under {MOST_SECONDS}); grading again takes {again:.0f} s")
    print(f"nbclient alone: {alone:.1f} s a notebook; ratio {first / (CLASS * alone):.2f}")
    return int(not right or first >= MOST_SECONDS)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(sys.argv[1] if sys.argv[1:] else scratch)))
