"""Measure `lipe study` on one-hour gaze tables: CPU time, elapsed time and the peak memory of its largest process."""

import argparse
import tempfile
import time
from pathlib import Path

from monitor_speed import time_command, write_long_table

TASK_COUNT, TASK_DURATION_S = 10, 360

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, nargs="+", default=[4, 24])
    with tempfile.TemporaryDirectory() as directory:
        table, log = Path(directory, "gaze.csv"), Path(directory, "log.csv")
        write_long_table(table, hours=1)
        for table_count in parser.parse_args().tables:
            rows = ["participant,source,task,start_s,end_s"]
            for number in range(table_count):
                source = table.copy(table.with_stem(f"p{number}"))
                for task in range(TASK_COUNT):
                    start_s = task * TASK_DURATION_S
                    rows.append(f"p{number},{source.name},task{task},{start_s},{start_s + TASK_DURATION_S}")
            log.write_text("\n".join(rows))
            start_s = time.perf_counter()
            usage = time_command("study", log, "-o", Path(directory, "out"), "--workers", "2", "-q")
            print(f"{table_count} tables: CPU {usage}, {time.perf_counter() - start_s:.1f} s elapsed")
