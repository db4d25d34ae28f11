"""Copies of small templates, read back with another XML parser."""

import io
import re
import tracemalloc
import zipfile
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from tabfresh.models.inputs import BadInput
from tabfresh.templates import markup
from tabfresh.templates.workbook import Destination, Template
from tests.workbooks import PARAMETERS, escaped, template

ORDERS = Destination("Orders", "Orders_17", "https://eu.example.com", "acme")
AWKWARD = "a'b\"c <d> & ]]> \\ #1 5% é😀\t\r\n"
RELATION = b"<relation name='sqlproxy' table='[sqlproxy]' type='table' />"
FRIENDLY = b" server-ds-friendly-name='Template sales'"


@pytest.fixture
def load(tmp_path):
    def loaded(content):
        (tmp_path / "template").write_bytes(content)
        return Template(tmp_path / "template")

    return loaded


@pytest.fixture
def stamp(load, tmp_path):
    def stamped(content, sources=None, parameters=None):
        load(content).write(tmp_path / "copy", sources or {}, parameters or {})
        return (tmp_path / "copy").read_bytes()

    return stamped


@pytest.fixture
def refusal(load, tmp_path):
    """The message, which `check` and `write` must agree on."""

    def message(content, keys=(), parameters=None):
        with pytest.raises(BadInput) as checked:
            load(content).check(keys, parameters or {})
        with pytest.raises(BadInput) as written:
            load(content).write(tmp_path / "copy", dict.fromkeys(keys, ORDERS), parameters or {})
        assert str(checked.value) == str(written.value)
        assert [path.name for path in tmp_path.iterdir()] == ["template"]
        return str(checked.value)

    return message


def values(xml, path, attribute):
    return [element.get(attribute) for element in ElementTree.fromstring(xml).iterfind(f".//{path}")]


def with_parameter(datatype, domain="any", inside="", extra=""):
    return template(
        parameters=f"<column caption='P' datatype='{datatype}' name='[Parameter 1]' param-domain-type='{domain}' "
        f"{extra} value='0'><calculation class='tableau' formula='0' />{inside}</column>"
    )


def with_embedded(inner, form="cdata"):
    text = re.sub(r'([\\"#%])', r"\\\1", inner)
    text = f"<![CDATA[{text}]]>" if form == "cdata" else escaped(text)
    return template().replace(RELATION, f"<attribute name='datasource'>&quot;{text}&quot;</attribute>".encode())


def embedded(xml):
    return re.sub(r"\\(.)", r"\1", ElementTree.fromstring(xml).find(".//attribute").text[1:-1])


def zipped(members, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def test_views_are_the_visible_sheets_in_tab_order_with_dashboards_first(load):
    assert load(template()).views == ["Overview", "Sheet 1"]
    more = template().replace(b"</dashboards>", b"<dashboard name='A &amp; B' /><dashboard name='Off' /></dashboards>")
    windows = b"<windows><window name='A &amp; B' /><window hidden='true' name='Off' />"
    assert load(more.replace(b"<windows>", windows)).views == ["A & B", "Overview", "Sheet 1"]


@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf"])
def test_a_source_moves_and_all_other_bytes_stay(stamp, start):
    expected = template({"Orders": "Orders_17"}).replace(b"design.example", b"eu.example")
    expected = expected.replace(b"/t/design/datasources", b"/t/acme/datasources")
    expected = expected.replace(
        b"datasources' revision='1.0' site='design'", b"datasources' revision='1.0' site='acme'"
    )
    assert stamp(start + template(), {"Template sales": ORDERS}) == start + expected


def test_to_the_default_site_and_back(stamp):
    there = stamp(template(), {"Templatesales": replace(ORDERS, origin="http://tableau.example:8000", site="")})
    assert ElementTree.fromstring(there).find(".//datasource/repository-location").attrib == {
        "derived-from": "http://tableau.example:8000/datasources/Orders_17?rev=1.0",
        "id": "Orders_17",
        "path": "/datasources",
        "revision": "1.0",
    }
    assert [values(there, "connection", name) for name in ("channel", "port")] == [["http"], ["8000"]]
    home = Destination("Template sales", "Templatesales", "https://design.example.com", "design")
    assert stamp(there, {"Orders": home}) == template()


def test_two_sources_swap_and_a_longer_name_stays(load, stamp):
    content = template({"A": "a", "B": "b", "A 2": "a2"})
    a, b = (Destination(name, name.lower(), "https://design.example.com", "design") for name in "AB")
    assert stamp(content, {"A": b, "b": a}) == template({"B": "b", "A": "a", "A 2": "a2"})
    assert load(content).check(["A", "b"], {}) == ["A 2"]


@pytest.mark.parametrize("key", ["Mine", "Template sales", "Templatesales"])
def test_a_caption_that_the_author_chose_is_a_key_and_stays(stamp, key):
    copy = stamp(template().replace(b"caption='Template sales'", b"caption='Mine'"), {key: ORDERS})
    assert values(copy, "datasource[@caption]", "caption") == ["Mine", "Mine"]
    assert values(copy, "connection", "server-ds-friendly-name") == ["Orders"]


@pytest.mark.parametrize(("caption", "expected"), [(b"Template sales", "Orders"), (b"Mine", "Mine")])
def test_without_a_friendly_name_the_content_url_tells_what_a_caption_mirrors(stamp, caption, expected):
    content = template().replace(FRIENDLY, b"").replace(b"Template sales", caption)
    assert values(stamp(content, {"Templatesales": ORDERS}), "datasource[@caption]", "caption") == [expected] * 2


def test_a_source_used_twice_moves_in_both_places(stamp):
    copy = stamp(template({"Sales": "s", "Sales (copy)": "s"}), {"s": ORDERS})
    assert values(copy, "connection", "dbname") == ["Orders_17"] * 2


def test_what_only_looks_like_the_source_stays(stamp):
    lookalikes = (
        b"<!-- <connection class='sqlproxy' dbname='Templatesales' /> -->"
        b"<datasource caption='Template sales' name='federated.1'><repository-location id='Templatesales' />"
        b"<connection class='postgres' dbname='Templatesales' /><column caption='Template sales' /></datasource>"
    )
    content = template().replace(b"<datasources>\n", b"<datasources>" + lookalikes)
    copy = stamp(content, {"Template sales": ORDERS})
    assert lookalikes in copy
    assert b"dbname='Orders_17'" in copy


def test_feature_flags_and_other_quoting_hide_nothing(stamp):
    flagged = b"""_.fcp.F.false...dbname = "Templatesales" note='a > b' _.fcp.F.true...dbname='Templates&#97;les'"""
    content = template().replace(b"dbname='Templatesales'", flagged)
    content = content.replace(b"<repository-location d", b"<_.fcp.F.true...repository-location d")
    copy = stamp(content, {"Templatesales": ORDERS})
    assert b"""_.fcp.F.false...dbname = "Orders_17" note='a > b' _.fcp.F.true...dbname='Orders_17'""" in copy
    assert b"Templatesales" not in copy


@pytest.mark.parametrize("form", ["cdata", "escaped"])
def test_the_embedded_copy_moves_and_keeps_its_own_escapes(stamp, form):
    inner = (
        "<?xml version='1.0' encoding='utf-8' ?>\n<datasource><repository-location id='Templatesales' />"
        f"<connection class='sqlproxy' dbname='Templatesales'{FRIENDLY.decode()} />"
        f'<note text="5% \\ &#10;" />{PARAMETERS}</datasource>\n'
    )
    copy = stamp(with_embedded(inner, form), {"Templatesales": replace(ORDERS, name=AWKWARD)}, {"Top": 7})
    for xml in copy, embedded(copy):
        assert values(xml, "connection", "server-ds-friendly-name") == [AWKWARD]
        assert set(values(xml, "column[@caption='Top']", "value")) == {"7"}
    assert '<note text="5% \\ &#10;" />' in embedded(copy)
    assert b"Templatesales" not in copy
    assert (b"CDATA" in copy) == (form == "cdata")


def test_a_published_sources_own_parameter_of_the_same_number_stays(stamp):
    inner = f"<datasource>{PARAMETERS.replace('Top', 'Bin size')}</datasource>"
    assert embedded(stamp(with_embedded(inner), parameters={"Top": 7})) == inner


@pytest.mark.parametrize(
    ("sources", "keys", "said"),
    [
        ({"A": "a", "B": "B"}, ["C"], 'no published data source "C". Its published sources: "A" (or "a"), "B".'),
        ({}, ["C"], "Its published sources: none."),
        ({"A": "a"}, ["Parameters"], "no published data source"),
        ({"A": "a", "a": "b"}, ["a"], 'more than one of the template\'s data sources: "A" (or "a"), "a" (or "b")'),
        ({"A": "a"}, ["A", "a"], '"A" and "a" are the same data source'),
    ],
)
def test_a_key_must_name_one_source(refusal, sources, keys, said):
    assert said in refusal(template(sources), keys)


def test_sources_of_one_name_can_each_be_named_by_content_url(stamp):
    content = template({"Sales": "Sales", "Twin": "Sales_2"}).replace(b"Twin", b"Sales")
    assert values(stamp(content, {"Sales": ORDERS}), "connection", "dbname") == ["Orders_17", "Sales_2"]
    assert values(stamp(content, {"Sales_2": ORDERS}), "connection", "dbname") == ["Sales", "Orders_17"]


def test_a_source_that_the_workbook_extracts_cannot_move(load, refusal):
    content = template().replace(b"</connection>", b"</connection><extract enabled='true' />")
    assert "live connection" in refusal(content, ["Templatesales"])
    assert load(content.replace(b"enabled='true'", b"enabled='false'")).check(["Templatesales"], {}) == []


@pytest.mark.parametrize("key", ["Region", "Parameter 1", "[Parameter 1]"])
def test_a_parameter_is_set_in_every_copy(stamp, key):
    expected = PARAMETERS.replace("East&quot;'>", "West&quot;'>").replace("formula='&quot;East", "formula='&quot;West")
    assert stamp(template(), parameters={key: "West"}) == template(parameters=expected)


@pytest.mark.parametrize(
    ("datatype", "given", "value", "formula"),
    [
        ("string", "", '""', None),
        ("string", '" + [Secret] + "', r'"\" + [Secret] + \""', '""" + [Secret] + """'),
        ("string", "<a> & 'b'\n#1 5% c:\\", "\"<a> & 'b'\n\\#1 5\\% c:\\\\\"", "\"<a> & 'b'\n#1 5% c:\\\""),
        ("integer", -3, "-3", None),
        ("integer", "12", "12", None),
        ("integer", 4.0, "4", None),
        ("real", 2, "2.0", None),
        ("real", 1e-7, "0.0000001", None),
        ("real", 1e17, "100000000000000000.0", None),
        ("boolean", False, "false", None),
        ("boolean", "True", "true", None),
        ("date", "2026-02-01", "#2026-02-01#", None),
        ("datetime", "2026-02-01T18:30", "#2026-02-01 18:30:00#", None),
        ("datetime", "2026-02-01", "#2026-02-01 00:00:00#", None),
    ],
)
def test_each_type_is_spelled_as_tableau_spells_it(stamp, datatype, given, value, formula):
    copy = stamp(with_parameter(datatype), parameters={"P": given})
    assert values(copy, "column", "value") == [value] * 2
    assert values(copy, "calculation", "formula") == [formula or value] * 2


@pytest.mark.parametrize(
    ("datatype", "wrong", "said"),
    [
        ("string", [7, True], "put it in quotes"),
        ("string", ["a\0", "\ud800"], "a workbook cannot hold"),
        ("integer", [True, 1.5, "1 OR 2", "", 2**63, float("inf")], "a whole number"),
        ("real", [True, "1,5", float("nan"), "1e999", 10**400], "a finite number"),
        ("boolean", [1, "yes"], "true or false"),
        ("date", ["01/02/2026", "2026-02-30", 20260201, "2026-02-01 10:00"], "as 2026-01-31"),
        ("datetime", ["2026-02-01T10:00:00Z", "2026-02-01 25:00"], "no time zone"),
        ("spatial", ["POINT(0 0)"], "cannot be set"),
    ],
)
def test_a_value_of_another_type_is_refused(refusal, datatype, wrong, said):
    for given in wrong:
        assert said in refusal(with_parameter(datatype), parameters={"P": given})


@pytest.mark.parametrize(
    ("parameters", "said"),
    [
        ({"Region": "west"}, 'cannot be "west". It must be one of "East", "West".'),
        ({"Top": 0}, "at least 1 and at most 20"),
        ({"Top": 21}, "at least 1 and at most 20"),
        ({"Bottom": 1}, 'no parameter "Bottom". Its parameters: "Region", "Top".'),
        ({"Top": 1, "Parameter 2": 2}, "are the same parameter"),
    ],
)
def test_a_refusal_says_what_is_allowed(refusal, parameters, said):
    assert said in refusal(template(), parameters=parameters)


def test_a_caption_that_is_another_parameters_name_is_ambiguous(refusal):
    content = template().replace(b"caption='Top'", b"caption='Parameter 1'")
    assert '"[Parameter 2]" for "Parameter 1"' in refusal(content, parameters={"Parameter 1": 3})


def test_a_range_includes_its_ends_and_may_be_open(load, refusal):
    for top in 1, 20:
        load(template()).check([], {"Top": top})
    dates = with_parameter("date", "range", "<range min='#2026-01-01#' />")
    load(dates).check([], {"P": "2999-01-01"})
    assert refusal(dates, parameters={"P": "2025-12-31"}).endswith("It must be at least 2026-01-01.")


def test_list_members_are_compared_by_value(stamp):
    reals = with_parameter("real", "list", "<members><member value='0.10000000000000001' /></members>")
    assert values(stamp(reals, parameters={"P": 0.1}), "column", "value") == ["0.10000000000000001"] * 2
    texts = with_parameter("string", "list", r"<members><member value='&quot;5\%&quot;' /></members>")
    assert values(stamp(texts, parameters={"P": "5%"}), "calculation", "formula") == ['"5%"'] * 2


@pytest.mark.parametrize("before", ["", "alias='None'"])
@pytest.mark.parametrize(("given", "alias"), [(1, "One"), (2, "Two"), (3, None)])
def test_the_alias_follows_the_value(stamp, before, given, alias):
    inside = (
        "<aliases><alias key='2' value='Two' /></aliases>"
        "<members><member alias='One' value='1' /><member value='2' /><member value='3' /></members>"
    )
    copy = stamp(with_parameter("integer", "list", inside, before), parameters={"P": given})
    assert values(copy, "column", "alias") == [alias] * 2


@pytest.mark.parametrize("flag", ["", "_.fcp.ParameterDefaultValues.true..."])
def test_a_set_value_outlasts_opening_and_a_list_from_a_field_is_not_checked(stamp, flag):
    fields = f"{flag}default-value-field='[s].[Latest]' {flag}source-field='[s].[Year]'"
    content = with_parameter("integer", "list", "<members><member value='2020' /></members>", fields)
    copy = stamp(content, parameters={"P": 2026})
    assert values(copy, "column", "value") == ["2026"] * 2
    assert (copy.count(b"default-value-field"), copy.count(b"source-field")) == (0, 2)
    assert stamp(content, {"Templatesales": ORDERS}).count(b"default-value-field") == 2


def test_a_package_keeps_its_other_members(load, stamp):
    members = {"Image/": b"", "Image/é.png": b"\x89PNG", "Book.twb": template(), "Data/old.twb": template()}
    assert (load(template()).file_type, load(zipped(members)).file_type) == ("twb", "twbx")
    changes = {"Templatesales": ORDERS}, {"Top": 2}
    with zipfile.ZipFile(io.BytesIO(stamp(zipped(members), *changes))) as copy:
        found = [(name, copy.read(name)) for name in copy.namelist()]
    assert found == list((members | {"Book.twb": stamp(template(), *changes)}).items())


def test_a_package_is_streamed(load, tmp_path):
    size = 48 * 2**20
    loaded = load(zipped({"Book.twb": template(), "Data/big.hyper": bytes(size)}))
    tracemalloc.start()
    try:
        loaded.check([], {})
        loaded.write(tmp_path / "copy", {}, {})
        assert tracemalloc.get_traced_memory()[1] < size / 6
    finally:
        tracemalloc.stop()
    with zipfile.ZipFile(tmp_path / "copy") as copy:
        assert copy.getinfo("Data/big.hyper").file_size == size


DAMAGED = zipped({"a.twb": template(), "b": b"payload"}, zipfile.ZIP_STORED).replace(b"payload", b"damaged")
NOT_WORKBOOKS = {
    "empty": (b"", "is not XML"),
    "csv": (b"a,b\n1,2\n", "is not XML"),
    "cut short": (template()[:-30], "is not XML"),
    "data source": (b"<datasource />", "starts with <datasource>"),
    "utf-16": ("<workbook />".encode("utf-16"), "not UTF-8"),
    "latin-1": (template().replace(b"utf-8", b"iso-8859-1"), "is in iso-8859-1"),
    "doctype": (b"<!DOCTYPE workbook [<!ENTITY a 'b'>]><workbook>&a;</workbook>", "DOCTYPE"),
    "entity": (b"<workbook>&a;</workbook>", "undefined entity"),
    "embedded doctype": (with_embedded("<!DOCTYPE datasource><datasource />"), "DOCTYPE"),
    "embedded cut short": (with_embedded("<datasource>"), "copy of a data source inside it"),
    "deep": (b"<workbook>" + b"<a>" * 600, "nested"),
    "empty zip": (zipped({}), "holds none"),
    "tdsx": (zipped({"a.tds": b"<datasource />"}), "holds none"),
    "two workbooks": (zipped({"a.twb": template(), "b.twb": template()}), 'holds "a.twb", "b.twb"'),
    "zip cut short": (zipped({"a.twb": template()})[:-40], "damaged zip"),
    "damaged member": (DAMAGED, "damaged zip"),
    "bzip2": (zipped({"a.twb": template()}, zipfile.ZIP_BZIP2), "Deflate"),
}


@pytest.mark.parametrize("case", NOT_WORKBOOKS)
def test_what_is_not_a_workbook_is_refused(refusal, case):
    content, said = NOT_WORKBOOKS[case]
    assert said in refusal(content)


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(BadInput, match="cannot be read: No such file"):
        Template(tmp_path / "absent.twb")


def test_too_much_xml_is_refused_packed_or_not(refusal):
    large = template() + b" " * 32 * 2**20
    assert "larger than 32 MB" in refusal(large)
    assert "larger than 32 MB" in refusal(zipped({"a.twb": large}))


def test_too_many_list_values_are_refused(refusal, monkeypatch):
    monkeypatch.setattr(markup, "MOST_ELEMENTS", 50)
    assert "more than 50" in refusal(with_parameter("integer", "list", "<member value='1' />" * 50))
