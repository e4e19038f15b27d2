"""The library's structs, the extension's lists of options and Python's signatures must agree."""

import inspect
import re
import typing
from pathlib import Path

import pytest

import replayring as rr
from replayring import _core, _fields

ROOT = Path(__file__).resolve().parents[2]
FIELDS = {"x": "int8"}
CORE_FIELDS = ({"name": "x", "dtype": "int8"},)

# Options that Python works out from `capacity` and `numa`.
DERIVED = {"capacities", "nodes"}


def keywords(function):
    parameters = inspect.signature(function).parameters.values()
    return {each.name for each in parameters if each.kind is each.KEYWORD_ONLY} - {"progress"}


def members(struct):
    """What a caller chooses in one of the library's structs, by the options' names."""
    headers = "".join(path.read_text() for path in (ROOT / "include").rglob("*.h"))
    code = re.sub(r"/\*.*?\*/", "", headers, flags=re.S)
    body = re.search(rf"struct {struct} \{{(.*?)\}}", code, re.S)[1]
    names = re.findall(r"(\w+)(?:\[\w+\])?;", body)
    ignored = re.compile(r"size|ndim|reserved\w*|\w+_count")
    return {
        name.removesuffix("_ns").removeprefix("is_")
        for name in names
        if not ignored.fullmatch(name)
    }


def accepted(call):
    """The options that `call` knows, among all the quoted words in the extension's lists."""
    source = (ROOT / "src/python/ext/tables/config.c").read_text()
    names = set(re.findall(r'"(\w+)"', source))
    for name in sorted(names):
        try:
            call({name: None})
        except rr.Error:
            pass
        except TypeError:
            names.remove(name)
    return names


def settings(table):
    stats = table.stats()
    return {key: value for key, value in stats.items() if key not in ("name", "id", "created")}


def test_create_takes_each_option_of_the_library_and_no_other():
    listed = accepted(lambda options: _core.plan(CORE_FIELDS, options))
    assert listed == members("rr_create_opts") | {"capacity"}
    assert listed == keywords(rr.create) | DERIVED | {"capacity", "episodes"}


def test_load_takes_each_option_of_the_library_and_no_other(tmp_path):
    listed = accepted(lambda options: _core.load(bytes(tmp_path), options, None))
    of_the_call = keywords(rr.Table.save)
    assert listed - of_the_call == members("rr_load_opts")
    assert listed == keywords(rr.load) | DERIVED | of_the_call


def test_field_takes_each_option_of_the_library_and_no_other():
    listed = accepted(lambda options: _core.plan((options,), {}))
    assert listed == members("rr_field")
    assert listed == keywords(rr.Field) | {"name", "shape", "text"}
    assert listed == set(_fields.Leaf(("x",), "str", (None,)).options())


def test_defaults_of_create_are_the_library_s():
    """plan() passes on only what it is given, so other defaults would make it wrong."""
    bare = _core.create(CORE_FIELDS, {"capacity": 8, "name": "t"})
    assert settings(rr.create(FIELDS, 8, name="u")) == settings(bare)
    # The library compares the options itself here, also those that stats leave out.
    assert rr.create(FIELDS, 8, name="t", if_exists="open").stats()["id"] == bare.stats()["id"]


def test_defaults_of_load_are_the_library_s(tmp_path):
    rr.create(FIELDS, 8, readers=3, leases=1, min_size=2, stall_timeout=1).save(tmp_path)
    bare, _ = _core.load(bytes(tmp_path), {"name": "t"}, None)
    assert settings(rr.load(tmp_path, name="u")) == settings(bare)


def choices(annotation):
    if typing.get_origin(annotation) is typing.Literal:
        return set(typing.get_args(annotation))
    return set().union(*map(choices, typing.get_args(annotation)))


@pytest.mark.parametrize("function", [rr.create, rr.load])
def test_annotations_list_the_choices_that_the_error_message_does(function, tmp_path):
    required = (FIELDS, 8) if function is rr.create else (tmp_path,)
    hints = typing.get_type_hints(function)
    checked = [name for name in keywords(function) if len(choices(hints[name])) > 1]
    assert checked
    for name in checked:
        with pytest.raises(rr.SchemaError) as error:
            function(*required, **{name: "?"})
        assert set(re.findall(r"""["'](\w+)["']""", str(error.value))) == choices(hints[name])


def test_create_describes_each_option():
    described = re.findall(r"^([\w, ]+): ", inspect.getdoc(rr.create), re.M)
    assert set(", ".join(described).split(", ")) == set(inspect.signature(rr.create).parameters)
