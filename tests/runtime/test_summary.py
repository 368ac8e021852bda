from neuroctl.runtime.summary import Summary, Table


def test_columns_line_up_under_chinese_names():
    lines = str(Table("T", ["温度", "y"], [[1.5, 2]])).splitlines()
    assert lines[1:] == ["  温度  y", "  1.5   2"]


def test_a_summary_at_the_prompt_reads_as_when_printed():
    assert repr(Summary("Title", "Good.", facts={"rows": 4})) == "Title\nGood.\n\nrows: 4"
