"""How long a report of 20,100 trials takes to write, to open and to filter, in a real browser.

Each filter is timed from its input event to the next painted frame. A wait under 100 ms is not
visible. The same page with 201 trials is the reference.
"""

import random
import shutil
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, sync_playwright

from evidencedesk import Case, Run, Spec, Task, evaluate
from evidencedesk.steps import record_step

VISIBLE_MS = 100
FILTERS = [("outcome", 2), ("tag", 3), ("check", 1), ("text", "word7 "), ("text", "not there")]
TIME_A_FILTER = """async ([name, choice]) => {
    const form = document.getElementById("filters"), field = form.elements[name];
    const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    form.reset();
    await painted();
    const start = performance.now();
    field[name === "text" ? "value" : "selectedIndex"] = choice;
    field.dispatchEvent(new Event("input", { bubbles: true }));
    await painted();
    return performance.now() - start;
}"""


def make_run(cases: int) -> Run:
    """Three different trials a case, each with a tool call, so that none is folded away."""
    rng = random.Random(0)

    def words(count: int) -> str:
        return " ".join(f"word{rng.randrange(5000)}" for _ in range(count))

    def agent(question: str) -> str:
        record_step("tool", "search", {"query": words(3)}, words(20))
        return words(20)

    def scorer(result: str, truth: str, spec: Spec) -> dict[str, object]:
        return {"correct": (rng.random() < 0.7, words(8)), "cited": rng.random() < 0.9}

    made = [Case(f"c{n}", words(30), words(5), words(8), [f"tag{n % 10}"]) for n in range(cases)]
    return evaluate(Task(Spec("words", 1, "Answer.", str), made, scorer), agent, trials=3)


def measure(browser: Browser, cases: int, path: Path) -> float:
    run = make_run(cases)
    start = time.process_time()
    path.write_text(run.to_html(), encoding="utf-8")
    writing = time.process_time() - start
    page = browser.new_page()
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def cpu_ms() -> float:
        metrics = tools.send("Performance.getMetrics")["metrics"]
        return 1000 * next(float(m["value"]) for m in metrics if m["name"] == "TaskDuration")

    def time_filter(choice: tuple[str, object]) -> tuple[float, float]:
        before = cpu_ms()
        return page.evaluate(TIME_A_FILTER, choice), cpu_ms() - before

    page.goto(path.as_uri(), timeout=0)
    assert page.inner_text("#status") == f"{len(run.rows):,} of {len(run.rows):,} trials"
    page.evaluate(TIME_A_FILTER, FILTERS[-1])  # Finishes indexing the words, as opening does.
    opening = cpu_ms() / 1000
    timings = [[time_filter(choice) for _ in range(5)] for choice in FILTERS]
    wait, cpu = (max(median(t[n] for t in repeats) for repeats in timings) for n in (0, 1))
    print(
        f"{len(run.rows):>6,} trials: {path.stat().st_size / 1e6:.1f} MB; CPU to write "
        f"{writing:.1f} s, to open and index {opening:.1f} s; slowest filter: CPU {cpu:.0f} ms, "
        f"wait {wait:.0f} ms"
    )
    page.close()
    return float(wait)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        found = shutil.which("chromium") or shutil.which("chromium-browser")
        browser = playwright.chromium.launch(
            executable_path=found, channel=None if found else "chrome"
        )
        small, large = (measure(browser, n, Path(folder, f"{n}.html")) for n in (67, 6700))
    print(f"100 times the trials take {large / small:.1f} times as long to filter.")
    sys.exit(large > VISIBLE_MS)


if __name__ == "__main__":
    main()
