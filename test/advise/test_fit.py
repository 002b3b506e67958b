import itertools
import json
import re

import numpy as np
import pytest
from click.testing import CliRunner
from simulated_tracks import save_tracks, simulated_tracks

import sip_ros
from sip_ros.advise.fit import expectation
from sip_ros.advise.fit.fitting import fit
from sip_ros.advise.fit.parameters import Parameters
from sip_ros.advise.fit.smoothing import trellis_for
from sip_ros.advise.fit.tracks import read_tracks
from sip_ros.cli.fit import command
from sip_ros.model.flat import flatten
from sip_ros.model.formats.native.reader import read_written

GATE = """\
# A gate, with 0.7 in a comment.
discount: 0.95
actions: [wait, go]
features:
  ego:
    values: [0, 1]
    observed: true
    start: 0
    next:
      - {when: {ego: 0, action: go}, then: {0: 0.6, 1: 0.4}}
      - {then: same}
  busy:
    label: the lane (0.7 m wide, é)
    values: [no, yes]
    start: {no: 0.7, yes: 0.3}  # at first
    next:
      - {when: {busy: no, next ego: 1}, then: {no: 0.5, yes: 0.5}}
      - {when: {busy: no}, then: {no: 0.9, yes: 0.1}}
      - when: {busy: yes}
        then:
          no: 1/4
          yes: "3/4"
sensors:
  see:
    values: [no, yes]
    reads:
      - {when: {action: wait}, then: {same as busy: 0.8, uniform: 0.2}}
      - {then: {same as busy: 0.3, no: 0.7}}
rewards:
  time: [{when: {ego: 0}, value: -0.5}]
"""
GUESS = GATE.replace("0.9, yes: 0.1", "0.6, yes: 0.4").replace("0.8, uniform: 0.2", "0.3, uniform: 0.7")
GUESS = GUESS.replace("0.7, yes: 0.3", "0.2, yes: 0.8").replace("0: 0.6, 1: 0.4", "0: 0.1, 1: 0.9")
HEAD = "track,step,action,ego,busy,see\n"
PLAIN = HEAD + "a,1,wait,0,no,\na,2,go,0,,yes\na,3,,1,yes,yes\nb,1,go,0,yes,\nb,3,wait,1,no,no\n"


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write


def test_chances_and_counts_equal_a_sum_over_every_path(write):
    parameters = Parameters(*read_written(write("m.yaml", GATE)))
    rows = "a,1,wait,0,,yes\na,2,,,,no\na,4,go,1,,yes\n"  # a first reading, no action, and a gap
    evidence = expectation.PackedTracks(
        parameters, read_tracks(write("t.csv", HEAD + rows), parameters.model)[0]
    )
    flat = flatten(parameters.model)
    moves, reads = flat.transition.toarray().reshape(2, 4, 4), flat.sensing.toarray().reshape(2, 4, 2)
    total = 0.0
    for before, second, third, *path in itertools.product(*[range(2)] * 4, range(4), range(4), (2, 3)):
        one, two, three, four = path
        chance = flat.start[one] * reads[before, one, 1] * moves[0, one, two] * reads[0, two, 0]
        total += chance * moves[second, two, three] * moves[third, three, four] * reads[third, four, 1] / 8
    assert evidence.log_chances(parameters.given).sum() == pytest.approx(np.log(total))

    # An expected count is the derivative of the log-likelihood by the logarithm of its parameter.
    found = evidence.expect(parameters.given)
    for at in np.flatnonzero(parameters.is_free):
        nudged = parameters.given * np.exp(1e-6 * (np.arange(len(parameters.given)) == at))
        slope = np.log(evidence.expect(nudged).chances / found.chances).sum() / 1e-6
        assert found.parameters[at] == pytest.approx(slope, abs=1e-4)


def test_a_model_is_recovered_with_half_of_the_labels_missing(write, tmp_path):
    truth = sip_ros.load_model(write("truth.yaml", GATE))
    tracks = save_tracks(tmp_path / "t.csv", simulated_tracks(truth, 4000, 8, missing=0.5))
    result = fit(write("guess.yaml", GUESS), tracks)
    fitted, wanted = flatten(sip_ros.load_model(write("fitted.yaml", result.text))), flatten(truth)
    assert abs(fitted.transition - wanted.transition).max() < 0.02
    assert abs(fitted.sensing - wanted.sensing).max() < 0.02
    assert fitted.start == pytest.approx(wanted.start, abs=0.02)
    held = result.held_out
    assert (held.tracks, result.warnings) == (800, [])
    assert held.after > held.before + 5 * held.error
    verdicts = [some[0].verdict for some in (held.calibration_before, held.calibration_after)]
    assert verdicts == ["not calibrated", "calibrated"]


def test_a_track_too_long_for_memory_is_smoothed_in_pieces(write, tmp_path, monkeypatch):
    parameters = Parameters(*read_written(write("m.yaml", GATE)))
    tracks = save_tracks(tmp_path / "t.csv", simulated_tracks(parameters.model, 1, 2000, missing=0.5))
    evidence = expectation.PackedTracks(parameters, read_tracks(tracks, parameters.model)[0])
    whole = evidence.expect(parameters.given)
    monkeypatch.setattr(expectation, "trellis_for", lambda states, rows: trellis_for(states, 50))
    pieces = evidence.expect(parameters.given)
    assert pieces.chances == pytest.approx(whole.chances)
    assert pieces.parameters == pytest.approx(whole.parameters, abs=3)


@pytest.mark.parametrize(
    "text",
    [
        GATE,
        GATE.replace("\n", "\r\n"),
        re.sub(
            "(?m)^( {2})+",
            lambda found: "\t" * (len(found[0]) // 2),
            GATE.replace(
                '- when: {busy: yes}\n        then:\n          no: 1/4\n          yes: "3/4"',
                "- {then: {no: 1/4, yes: 3/4}}",
            ),
        ),
    ],
)
def test_only_probabilities_change_and_labelled_ones_are_counted(write, text):
    rows = "".join(f"{k},1,wait,0,{'yes' if k < 13 else 'no'},\n{k},2,,0,yes,\n" for k in range(15))
    result = fit(write("m.yaml", text), write("t.csv", HEAD + rows))
    # With a prior of 5 visits: (2 + 3.5) / 20, (0 + 4.5) / 7 and (0 + 1.25) / 18.
    wanted = text.replace("0.7, yes: 0.3", "0.275, yes: 0.725").replace("0.9, yes: 0.1", "0.643, yes: 0.357")
    wanted = wanted.replace("1/4", "0.0694").replace("3/4", "0.9306")
    assert result.text.splitlines(keepends=True)[:-1] == wanted.splitlines(keepends=True)
    missed = [(rule.line, rule.owner, rule.when) for rule in result.rules if not rule.reached]
    assert missed[:2] == [(10, "ego.next", "ego=0, action=go"), (17, "busy.next", "busy=no, next ego=1")]
    assert [owner for _, owner, _ in missed[2:]] == ["see.reads"] * 2


def test_a_few_tracks_do_not_make_a_rare_event_rarer(write):
    text = GATE.replace("0.9, yes: 0.1", "0.9999, yes: 0.0001")
    rows = "".join(f"a,{step},wait,0,no,no\n" for step in range(200))
    result = fit(write("m.yaml", text), write("t.csv", HEAD + rows))
    assert "{no: 0.9999, yes: 0.0001}" in result.text
    assert result.held_out is None


def test_an_aliased_outcome_is_fitted_once_and_an_aliased_number_is_left(write):
    text = GATE.replace("then: {no: 0.5, yes: 0.5}", "then: &calm {no: 0.5, yes: 0.5}")
    text = text.replace("{no: 0.9, yes: 0.1}", "*calm").replace("{no: 0.7,", "{no: &often 0.7,")
    text = text.replace("no: 0.7}", "no: *often}")
    rows = "".join(f"{k},1,go,0,no,\n{k},2,go,{k % 2},no,no\n" for k in range(20))
    result = fit(write("m.yaml", text), write("t.csv", HEAD + rows))
    assert "&calm {no: 0.9, yes: 0.1}" in result.text
    assert "{no: &often 0.7, yes: 0.3}" in result.text
    assert sum("alias" in warning for warning in result.warnings) == 2


def test_a_row_that_the_rules_forbid_is_named_and_the_rest_is_used(write):
    rows = "a,1,wait,0,no,\na,2,wait,1,no,no\na,3,wait,1,yes,yes\nb,1,wait,1,no,\nb,900,wait,0,no,\n"
    result = fit(write("m.yaml", GATE), write("t.csv", HEAD + rows))
    assert result.impossible == 2
    assert "row 3 (ego=1); row 5 (ego=1 at the start of a track)" in result.warnings[0]
    assert next(rule.visits for rule in result.rules if rule.line == 17) == pytest.approx(1)


def test_numbers_fall_into_bins_in_a_model_without_sensors(write):
    text = """{discount: 0.9, actions: [go], rewards: {r: [{value: 1}]},
      features: {gap: {bins: [0, 2, inf], start: {0..2: 0.5, 2..inf: 0.5}, next: same}}}"""
    rows = "track;step;gap\na;1;0,5\nb;1;2\nc;1;17.25\nd;1;2..inf\ne;1;3\n"
    assert "{0..2: 0.35, 2..inf: 0.65}" in fit(write("m.yaml", text), write("t.csv", rows)).text


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r") + "Total,10,,,,",
        PLAIN.replace(",", "\t").encode("utf-16"),
        "sep=;\n" + PLAIN.replace(",", ";").replace(";0;", ";0,00;"),
        "Café, day 1\n,,\n".encode("cp1252") + PLAIN.replace("\nb,1", "\n,,,,,\n\nb,1").encode(),
        PLAIN.upper().replace(",", " , "),
        PLAIN.replace("yes", "TRUE").replace("no", "FALSE").replace(",,", ",#N/A,").replace(",1,", ",1.0,"),
        "".join(
            f'{at or ""},"' + '","'.join(row.split(",")) + '",\n' for at, row in enumerate(PLAIN.split())
        ),
        PLAIN.replace("b,1", HEAD + "b,1").replace(",\n", "\n"),
        "\n".join(PLAIN.split()[at] for at in (0, 3, 5, 1, 4, 2)),
    ],
)
def test_tracks_are_read_as_spreadsheets_save_them(write, saved):
    tracks, unused = read_tracks(write("t.csv", saved), sip_ros.load_model(write("m.yaml", GATE)))
    wanted = [[0, 0, 0, -1], [1, 0, -1, 1], [-1, 1, 1, 1], [1, 0, 1, -1], [-1] * 4, [0, 1, 0, 0]]
    assert (tracks.cells.tolist(), tracks.track.tolist(), unused) == (wanted, [0, 0, 0, 1, 1, 1], [])


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (
            "A title\n\n" + PLAIN.replace("1,yes,yes", "1,yess,yes"),
            "row 6, column busy: 'yess' is not a value.*'yes'",
        ),
        (PLAIN.replace("a,2,go", "a,2,fly"), "row 3, column action: 'fly' is not an action"),
        (PLAIN.replace("a,2", "a,1.5"), "row 3, column step: '1.5' is not a whole number"),
        (PLAIN.replace("a,2", ",2"), "row 3, column track: the cell is empty"),
        (PLAIN.replace("b,3", "b,1"), "row 6 repeats the track and the step of row 5"),
        (PLAIN.replace("a,2,go", "a,2,go,0"), "row 3 has more cells"),
        (PLAIN.replace("a,2", 'a,"2'), "quotation marks"),
        (PLAIN.replace("see", "Busy"), "two columns are called 'busy'"),
        (PLAIN.replace("track", "id"), "no row has the headings track and step"),
        (HEAD + "".join(f"a,{15 * k},go,0,no,no\n" for k in range(30)), "not frames or time"),
        ("track,step,speed\na,1,3\n", "no column names a feature"),
        (HEAD, "no row under the headings"),
        ("", "the file is empty"),
        (b"PK\x03\x04\x14\x00\x06\x00", "save it as CSV"),
    ],
)
def test_a_fault_in_the_tracks_names_its_place(write, saved, message):
    with pytest.raises(sip_ros.InputError, match=f"t.csv: .*{message}"):
        read_tracks(write("t.csv", saved), sip_ros.load_model(write("m.yaml", GATE)))


@pytest.mark.parametrize("name", ["m.pomdp", "m.py:model"])
def test_other_formats_are_refused(write, name):
    with pytest.raises(sip_ros.InputError, match="is not a YAML model"):
        fit(write(name, "discount: 0.9"), write("t.csv", PLAIN))
    with pytest.raises(sip_ros.InputError, match="is not a YAML model"):
        fit("crosswalk", write("t.csv", PLAIN))


def test_the_command_replaces_only_its_own_output(write, tmp_path):
    def run(*more):
        return CliRunner().invoke(command, [str(one) for one in (model, tracks, "--held-out", tracks, *more)])

    model, tracks, output = write("m.yaml", GATE), write("t.csv", PLAIN), tmp_path / "fitted.yaml"
    assert "Log-likelihood per row of 2 held-out tracks" in run("-o", output).stdout
    lines = run("-o", output, "--json", "--plot", tmp_path / "c.svg").stdout.splitlines()
    assert json.loads(lines[-1])["written"] == [str(output), str(tmp_path / "c.svg")]
    for theirs in (model, write("other.yaml", GATE)):
        assert isinstance(run("-o", theirs).exception, sip_ros.InputError)
        assert theirs.read_bytes() == GATE.encode()


def test_a_heading_may_be_in_words(write):
    tracks, unused = read_tracks(
        write("t.csv", "Track,Step,See Light,x\na,1,green,0"), sip_ros.load_model("light")
    )
    assert (tracks.cells.tolist(), unused) == ([[-1, -1, -1, -1, 1, -1]], ["x"])
