import csv
import json
from pathlib import Path

import pyarrow.csv
import pyarrow.parquet
import pytest
from plan_problems import Traffic
from recordings import sip_ros_command

import sip_ros

MODES = Path(__file__).parents[2] / "examples" / "crosswalk_modes.csv"


def explained(path):
    return [json.loads(line) for line in sip_ros_command("plans", path, "--json").stdout.splitlines()]


def test_modes_give_the_sentence_and_the_table():
    (record,) = explained(MODES)
    assert record["shares"] == pytest.approx({"the child": 3.0, "the cyclist": 0.2, "the bus": 0})
    assert (
        "Waiting. If it knew the child was staying (80% likely), it would go."
        in sip_ros_command("plans", MODES).stdout
    )


def test_scenarios_of_many_cycles_equal_python_from_csv_and_parquet(tmp_path):
    samples = [Traffic(seed, users=4, plans=3).scenarios(40) for seed in range(2)]
    with (tmp_path / "a.csv").open("w", newline="") as file:
        out = csv.writer(file)
        out.writerow(["Cycle", "scenario", "plan", "value", "weight", "speed", *samples[0][1]])
        for cycle, (values, modes) in enumerate(samples):
            for plan in range(3):
                for k, row in enumerate(values):
                    out.writerow(
                        [cycle, k, f"p{plan}", row[plan], 1 + k % 2, row[0], *(m[k] for m in modes.values())]
                    )
    pyarrow.parquet.write_table(pyarrow.csv.read_csv(tmp_path / "a.csv"), tmp_path / "a.parquet")
    records = explained(tmp_path / "a.csv")
    assert explained(tmp_path / "a.parquet") == records
    for record, (values, modes) in zip(records, samples, strict=True):
        found = sip_ros.explain_scenarios(values, {"speed": values[:, 0], **modes}, [1, 2] * 20)
        assert list(record["shares"].values()) == pytest.approx(found.shares)
        assert record["total"] > 0


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "the child,crossing,0.2,wait,0\n",
            "",
            "for 'the child', the mode 'crossing' has no row for the plan 'wait'",
        ),
        ("0.2,wait", "0.2,go", "has several rows for the plan 'go'"),
        ("go,100", "go,NaN", "row 5, column cost: found 'NaN'; expected a finite number"),
        (
            "0.2,creep",
            "0.3,creep",
            "row 6, column chance: found '0.3'; expected '0.2', as in row 5 of the same mode",
        ),
        ("0.8", "0.5", "the chances of 'the child' sum to 0.7"),
        ("cost", "price", "expected the columns plan, value (or cost)"),
    ],
)
def test_a_bad_file_is_named(tmp_path, old, new, message):
    (path := tmp_path / "bad.csv").write_text(MODES.read_text().replace(old, new))
    assert message in " ".join(sip_ros_command("plans", path, status=2).output.split())
