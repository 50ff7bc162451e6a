import math

import numpy as np
import pytest
from rich.cells import cell_len

from motrix_workbench.controllers.tunable import Range
from motrix_workbench.panels.terminal import braille, lines, look
from motrix_workbench.panels.terminal.chart import GUTTER, Chart, Curves
from motrix_workbench.panels.terminal.lines import Span, cells
from motrix_workbench.panels.terminal.text import number, printable, ssh_line
from motrix_workbench.panels.terminal.tuning import stepped
from motrix_workbench.settings import Tunable


def drawn(values, width=48, height=6, chart=None):
    x = np.linspace(0, 2 * (width - GUTTER) - 0.01, len(values))
    curves = Curves(x, np.reshape(values, (-1, 1)), [look.BLUE])
    rows = (chart or Chart()).draw([curves], width, height)
    assert [cells(row) for row in rows] == [width] * height
    return ["".join(span.text for span in row) for row in rows]


def test_dots_land_where_unicode_puts_them():
    rising = np.array([[0.0], [1], [2], [3]])
    codes, owner = braille.rasterise(rising, rising, bottom=0, top=3, rows=1)
    assert "".join(map(chr, codes[0])) == "⡠⠊"
    assert owner.tolist() == [[0, 0]]


@pytest.mark.parametrize("tick", [0, 1234, 5999])
def test_a_spike_of_one_tick_in_two_minutes_shows(tick):
    values = np.zeros(6000)
    values[tick] = 1
    top = drawn(values)[0]
    assert top[:GUTTER].strip() == "1┤"
    assert [x for x, c in enumerate(top[GUTTER:]) if c != " "] == [tick * 40 // 6000]


def test_few_samples_make_an_unbroken_line_and_unmeasured_ones_a_gap():
    def inked(values):
        return [set(column) != {" "} for column in zip(*drawn(values), strict=True)][GUTTER:]

    assert all(inked([0, 1, 0.5]))
    gapped = inked([0, 1, np.nan, 1, 0])
    assert all(gapped[:10] + gapped[30:]) and not any(gapped[11:29])


@pytest.mark.parametrize("values", [[], [np.nan] * 3, [np.inf, 1, -np.inf], [3e38, -3e38], [7, 7]])
def test_any_values_can_be_drawn(values):
    chart = Chart()
    drawn(np.array(values, np.float32), chart=chart)
    assert all(chart.bottom <= v <= chart.top for v in values if abs(v) < 1e30)


def test_the_scale_holds_while_the_curve_fits():
    chart, scales = Chart(), []
    for peak in (0.95, 0.7, 0.99, 1.55, 0.1):
        drawn([0, peak], chart=chart)
        scales.append(chart.top)
    assert scales == pytest.approx([1, 1, 1, 1.6, 0.1])


def test_lines_keep_their_width_whatever_the_text():
    rng = np.random.default_rng(0)
    for _ in range(300):
        text = "".join(rng.choice([*"ab 関節é\x1b\n\u0301"], rng.integers(30)))
        width, fraction = rng.integers(6, 30), rng.choice([rng.normal(), math.nan, math.inf])
        assert cell_len(lines.padded(text, width)) == width
        assert cells(lines.spread([Span(text)], [Span("end")], width)) == width
        for meter in (lines.slider, lines.bar, lines.signed_bar):
            assert cells(meter(fraction, width | 1, look.TEXT)) == width | 1


def test_numbers_are_short_and_near():
    rng = np.random.default_rng(0)
    for value in rng.normal(size=500) * 10.0 ** rng.integers(-6, 12, 500):
        assert len(number(value)) <= 7
        assert float(number(value)) == pytest.approx(value, rel=0.34, abs=1e-5)


def test_printable_keeps_words_and_drops_controls():
    assert printable("arm[/base] 関節") == "arm[/base] 関節"
    assert printable("a\x1b[2J\x9b\x07\u202e\udc80b\nc") == "a[2Jb c"


@pytest.mark.parametrize(
    ("default", "low", "high"),
    [(1200.0, 0, 6000), (0.0, -0.2, 0.2), (3, 0, 12), (0.04, 0.005, 0.5)],
)
@pytest.mark.parametrize("by", [1, -1])
def test_arrows_walk_a_setting_to_its_limit(default, low, high, by):
    tunable, values = Tunable("a.b", default, Range("", low, high)), [default]
    while (value := stepped(tunable, values[-1], by)) != values[-1]:
        assert by * value > by * values[-1] and type(value) is type(default)
        values.append(value)
    assert values[-1] == (high if by > 0 else low)
    assert len(values) < 120


def test_the_ssh_line_shows_only_under_ssh(monkeypatch):
    url = "http://127.0.0.1:8123/?token=abc"
    monkeypatch.setenv("LOGNAME", "robot")
    monkeypatch.delenv("SSH_CONNECTION", raising=False)
    assert ssh_line(url) == ""
    monkeypatch.setenv("SSH_CONNECTION", "192.0.2.1 50000 192.0.2.7 22")
    assert ssh_line(url) == "ssh -L 8123:127.0.0.1:8123 robot@192.0.2.7"
    monkeypatch.setenv("SSH_CONNECTION", "192.0.2.1 50000 192.0.2.7 2222")
    assert ssh_line(url) == "ssh -L 8123:127.0.0.1:8123 -p 2222 robot@192.0.2.7"
