import pytest

from service.bayes.text import Content, terms_of


def words(html):
    return Content(html, "html").visible.text.split()


@pytest.mark.parametrize(
    ("html", "seen"),
    [
        ("<p>one</p><p>two<br>three", "one two three"),
        ("<table><tr><td>one<td>two</table><center>three</center>", "one two three"),
        ("V<b>ia</b><!-- x --><made-up>gra", "Viagra"),
        ("caf&eacute;&nbsp;&#x26;&#32;tea &lt;b&gt;", "café & tea <b>"),
        (
            "<title>no</title><style>p {}</style><script>no()</script><template>no</template>yes",
            "yes",
        ),
        ("<html><body>in</body></html> after", "in after"),
        ("1 < 2 and 3 > 2", "1 < 2 and 3 > 2"),
        ("<b>" * 5000 + "deep", "deep"),
    ],
)
def test_the_text_is_what_a_browser_shows(html, seen):
    assert words(html) == seen.split()


@pytest.mark.parametrize(
    "hidden",
    [
        "<div hidden>no</div>",
        '<div style="color: red; DISPLAY : None !important"><p>no</p></div>',
        '<span style="visibility:hidden">no</span>',
        '<span style="font-size:0px">no</span>',
        '<span style="opacity: 0.0;">no</span>',
        '<div style="max-height:0;overflow:hidden">no</div>',
        '<style>/* a { */ p, .x { display: none }</style><span class="y x">no</span>',
        '<style>@media print { a { top: 0 } } #x { display: none }</style><i id="x">no</i>',
    ],
)
def test_hidden_text_does_not_count(hidden):
    assert words(f"{hidden} yes") == ["yes"]


@pytest.mark.parametrize(
    "shown",
    [
        '<span style="opacity:0.5; font-size:0.9em">yes</span>',
        '<p style="display:none;display:block">yes</p>',
        '<style>.a { display: none } .a { display: block }</style><p class="a">yes',
        '<div style="font-size:0"><p class="sized">yes</p></div>',
        '<div style="visibility:hidden"><p style="visibility:visible">yes</p></div>',
        '<div style="line-height:0; overflow:hidden">yes</div>',
        '<td style="font-size:0"><div style="font-size:14px">yes</div></td>',
        '<div style="font-size:0"><div style="font-size:14px">yes</div></div>',
        '<style>@media (max-width: 5em) { .x { display: none } }</style><p class="x">yes',
    ],
)
def test_text_that_only_looks_hidden_counts(shown):
    assert words(shown) == ["yes"]


def test_html_has_the_terms_of_its_plain_text():
    html = Content('<div>My <a href="https://example.com">card</a> is <b>lost</b>!</div>', "html")
    first, second = terms_of([html, Content("My card is lost!")]).fingerprints()
    assert first == second
