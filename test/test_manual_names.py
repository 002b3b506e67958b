"""What the README and docs/ name exists: import paths, commands, options, files and headings."""

import pkgutil
import re
from pathlib import Path

import click
import pytest

from sip_ros.cli.main import COMMANDS, EXTRAS, program

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
OPTION = re.compile(r"(?<![^\s\[|])--?[a-z][a-z-]*")
OF_ROS = {"--ros-args", "--params-file", "-p", "-r"}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def code_of(text):
    """Each line of a fenced block, and each span in backticks."""
    lines = [line for _, block in FENCED.findall(text) for line in block.replace("\\\n", "").splitlines()]
    return lines + [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", FENCED.sub("", text))]


def options_of(name):
    context = click.Context(program, help_option_names=["-h", "--help"])
    parameters = program.get_command(context, name).get_params(context)
    return {option for parameter in parameters for option in (*parameter.opts, *parameter.secondary_opts)}


def exists(path):
    if path.startswith("sip_ros.msg"):  # generated, and absent without ROS
        return all((ROOT / "msg" / f"{name}.msg").exists() for name in path.split(".")[2:3])
    for cut in range(path.count(".") + 1, 0, -1):
        module, names = ".".join(path.split(".")[:cut]), ".".join(path.split(".")[cut:])
        try:
            pkgutil.resolve_name(f"{module}:{names}")
        except ModuleNotFoundError as error:
            if error.name.partition(".")[0] in EXTRAS:  # the module is there, and its extra is not installed
                return True
        except AttributeError:
            return False
        else:
            return True


def missing_paths(text):
    paths = set(re.findall(r"(?<![\w/.])sip_ros(?:\.\w+)+", text))
    for module, names in re.findall(r"from (sip_ros[\w.]*) import (\w+(?:, \w+)*)", text):
        paths.update(f"{module}.{name}" for name in names.split(", "))
    paths.update(f"sip_ros.msg.{name}" for name in re.findall(r"`sip_ros/(?:msg/)?([A-Z]\w+)`", text))
    return sorted(path for path in paths if not exists(path))


def missing_options(text):
    """An option by itself must belong to a command that the page names, or to another program's line on it."""
    missing, alone, known = [], set(), set(OF_ROS)
    for code in code_of(text):
        code = re.sub(r"\s#.*|--ros-args.*", "", code)
        used = set(OPTION.findall(code))
        ours = re.search(r"\bsip-ros ([a-z]+)", code)
        name = ours[1] if ours else code.partition(" ")[0]
        if name in COMMANDS:
            offered = options_of(name)
        elif ours:
            missing.append(name)
            continue
        elif script := re.search(r"benchmarks/[\w/]+\.py", code):
            offered = set(re.findall(r'"(--[a-z-]+)"', (ROOT / script[0]).read_text(encoding="utf-8")))
        elif code.startswith("-"):
            alone |= used
            continue
        else:
            offered = used
        missing += [f"{code}: {option}" for option in sorted(used - offered)]
        known |= offered
    return missing + sorted(alone - known)


def headings(page):
    found = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text(encoding="utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in found}


def test_the_checks_find_what_is_wrong():
    text = "`sip_ros.biuld`, `sip_ros.model.nothing.x`, `sip_ros/Beleif`, `from sip_ros import Plan, Plot`"
    wrong = ["sip_ros.Plot", "sip_ros.biuld", "sip_ros.model.nothing.x", "sip_ros.msg.Beleif"]
    assert missing_paths(text) == wrong
    text = "```sh\nsip-ros why light --at 3\n```\n`sip-ros wye`, `--versus`, `--hindsight`"
    assert missing_options(text) == ["sip-ros why light --at 3: --at", "wye", "--hindsight"]


@each_page
def test_every_import_path_exists(page):
    assert missing_paths(page.read_text(encoding="utf-8")) == []


@each_page
def test_every_command_and_option_exists(page):
    assert missing_options(page.read_text(encoding="utf-8")) == []


@each_page
def test_every_link_leads_somewhere(page):
    links = re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", FENCED.sub("", page.read_text(encoding="utf-8"))
    )
    targets = [(page.parent / (name or page.name), heading) for name, heading in links]
    assert [path for path, _ in targets if not path.exists()] == []
    assert [(path.name, name) for path, name in targets if name and name not in headings(path)] == []


def test_the_example_of_the_concepts_gives_the_shares_that_it_states():
    blocks, names = FENCED.findall((ROOT / "docs" / "concepts.md").read_text(encoding="utf-8")), {}
    exec("".join(block for language, block in blocks if language == "python"), names)
    assert (names["found"].action, names["found"].shares.round().tolist()) == ("stop", [5, 1])
