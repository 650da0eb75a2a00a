"""Building and installing the package."""

import ast
import csv
import email
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from PIL import Image

import lipe

ROOT = Path(__file__).parents[1]
IGNORE_GENERATED = shutil.ignore_patterns(".*", "graphs", "__pycache__", "dist", "runs", "lipe-demo")


def build_distribution(source_directory, target):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", target], cwd=source_directory, check=True
    )
    [path] = (source_directory / "dist").iterdir()
    return path


@pytest.fixture(scope="module")
def source_tree(tmp_path_factory):
    """Return a copy of the checkout without generated files."""
    path = shutil.copytree(ROOT, tmp_path_factory.mktemp("build") / "tree", ignore=IGNORE_GENERATED)
    (ROOT / ".gitignore").copy_into(path)
    return path


@pytest.fixture(scope="module")
def site_directory(source_tree):
    """Return the extracted wheel, built from the sdist."""
    sdist = build_distribution(source_tree, "sdist")
    shutil.unpack_archive(sdist, source_tree.parent)
    wheel = build_distribution(source_tree.with_name(sdist.name.removesuffix(".tar.gz")), "wheel")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(source_tree.with_name("site"))
    return source_tree.with_name("site")


def list_files(directory):
    return {path.relative_to(directory).as_posix() for path in directory.rglob("*") if path.is_file()}


def test_wheel_contains_all_sources_and_face_models(source_tree, site_directory):
    expected = list_files(source_tree / "src") | {"lipe/face/graphs/trunk.tflite", "lipe/face/graphs/LICENSE"}
    assert expected - list_files(site_directory) == set()


def test_wheel_metadata_declares_version_and_both_licenses(site_directory):
    directory = site_directory / f"lipe_gaze-{lipe.__version__}.dist-info"
    metadata = email.message_from_bytes((directory / "METADATA").read_bytes())
    assert metadata["License-Expression"] == "Apache-2.0 AND LicenseRef-LIPE-NonCommercial"
    assert list_files(directory / "licenses") == {"LICENSE", "LICENSE-DEFAULT-WEIGHTS", "NOTICE.md"}


def test_wheel_tracks_face_outside_checkout(site_directory, astronaut, tmp_path):
    Image.fromarray(astronaut).save(tmp_path / "face.png")
    program = (
        "import sys; sys.path.insert(0, site := sys.argv.pop(1)); import lipe.cli.main as cli;"
        "assert cli.__file__.startswith(site); sys.exit(cli.main())"
    )
    command = [sys.executable, "-c", program, site_directory, "run", "face.png", "-o", "gaze.csv"]
    subprocess.run(command, cwd=tmp_path, check=True)
    [row] = csv.DictReader((tmp_path / "gaze.csv").read_text().splitlines())
    assert (row["face"], row["source"]) == ("1", "eyes")


def test_pip_on_python_3_15_reports_required_version(source_tree, tmp_path):
    python = shutil.which("python3.15")
    if not python or subprocess.run([python, "-m", "venv", "venv"], cwd=tmp_path, check=False).returncode:
        pytest.skip("python3.15 is not available")
    command = [tmp_path / "venv/bin/python", "-m", "pip", "install", source_tree]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert "LIPE requires Python 3.14, but this is Python 3.15" in result.stderr
    assert "Traceback" not in result.stderr


def test_install_script_preserves_environment_of_other_python_version(tmp_path):
    (ROOT / "tools").copy_into(tmp_path, preserve_metadata=True)
    (ROOT / ".python-version").copy_into(tmp_path)
    python = tmp_path / ".venv/bin/python"
    python.parent.mkdir(parents=True)
    python.write_text("#!/bin/sh\necho Python 3.12.1\n")
    python.chmod(0o755)
    result = subprocess.run([tmp_path / "tools/install"], capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert ".venv does not run Python 3.14" in result.stderr
    assert python.exists()


def test_every_imported_library_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [
        requirements for name, requirements in project["optional-dependencies"].items() if name != "dev"
    ]
    declared = {
        re.match(r"[\w-]+", line)[0] for group in (project["dependencies"], *extras) for line in group
    }
    imported = set()
    for path in (ROOT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            match node:
                case ast.Import(names):
                    imported |= {alias.name.partition(".")[0] for alias in names}
                case ast.ImportFrom(module, level=0):
                    imported.add(module.partition(".")[0])
    providers = packages_distributions()
    undeclared = {
        module
        for module in imported - sys.stdlib_module_names - {"lipe"}
        if declared.isdisjoint(name.lower().replace("_", "-") for name in providers.get(module, []))
    }
    assert undeclared == set()


def test_changelog_starts_with_current_version():
    assert re.search(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)[1] == lipe.__version__
