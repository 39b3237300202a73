"""Short forms, grammar and leftovers are the renamer's work, so each case holds for every source."""

import json
import re
from pathlib import Path

import pytest

import relcf
from relcf.renaming.analyse import Analysis
from relcf.renaming.name_lists import gender_of
from relcf.renaming.text import Mention
from tests.docs.test_pages import ROOT, blocks
from tests.renaming.markup import rename

WOMEN, MEN = ["Adaeze", "Miriam", "Helena", "Ingrid"], ["Emeka", "Stefan", "Marcus", "Viktor"]
SURNAMES = ["Okonkwo", "Nwosu", "Balogun", "Adeyemi", "Obiora", "Chukwu", "Danjuma", "Ezeani"]
ROWS = [
    {"name": f"{given} {surname}", "type": "person", "gender": "f" if given in WOMEN else "m"}
    for given, surname in zip(WOMEN + MEN, SURNAMES, strict=True)
]
for kind, names in {
    "place": "Enugu Owerri Abakaliki Onitsha",
    "country": "Zubrowka Genovia Latveria",
    "organisation": "Oando Dangote Zenrock Lafarcem",
    "thing": "Kletva Bombtrack Rohnex",
}.items():
    ROWS += [{"name": name, "type": kind} for name in names.split()]


def documented_source():
    """The guide's own example."""
    (code,) = (block for block in blocks(ROOT / "docs/renaming.md", "python") if "(relcf.NameSource)" in block)
    scope = {"relcf": relcf}
    exec(code.partition("\n\n\nrenam")[0], scope)
    return scope["Syllables"]()


@pytest.fixture(params=["invented", "table", "own"])
def names(request):
    return {"invented": lambda: "invented", "table": lambda: ROWS, "own": documented_source}[request.param]()


# Each case is a text, and a pattern that its renaming must match. A group that is used again is one new word.
W = r"[A-Z][a-z]+"
CASES = {
    "a title and its translation": (
        'The song "[Ne crois pas:0:MISC]" ([Do Not Believe:0:MISC]) won.',
        rf'The song "(?P<t>{W})" \((?!(?P=t)|Do Not)[\w ]+\) won\.',
    ),
    "a numbered acronym": (
        "The [BBC:0:ORG] showed it on [BBC1:1:MISC] and [BBC iPlayer:2:ORG].",
        r"The (?!BBC)(?P<a>[A-Z]+) showed it on (?P=a)1 and (?P=a) \w+\.",
    ),
    "two surnames": (
        "[Alberto Valenzuela Llanos:0:PER] painted. [Valenzuela Llanos:1:PER] died.",
        rf"{W} (?P<s>{W} {W}) painted\. (?P=s) died\.",
    ),
    "a nickname in quotation marks": (
        '[Wilfried "Willi" Schneider:0:PER] won. [Schneider:0:PER] retired.',
        rf'{W} "(?P<n>{W})" (?!(?P=n) )(?P<s>{W}) won\. (?P=s) retired\.',
    ),
    "an epithet before a given name": (
        '[Tigran Petrosian:0:PER] was called "[Iron Tigran:1:PER]".',
        rf'(?P<g>{W}) {W} was called "Iron (?P=g)"\.',
    ),
    "a saint in a title": (
        "[St Anne:0:PER] stands in [The Virgin with St Anne and St John:1:MISC].",
        rf"St (?P<g>{W}) stands in The Virgin with St (?P=g) and St \w+\.",
    ),
    "a sequel": (
        "The film [The Expendables:0:MISC] came before [The Expendables 2:1:MISC].",
        r"The film The (?P<t>[\w ]+) came before The (?P=t) 2\.",
    ),
    "ordinary words, without their frame": (
        "[Young Money Entertainment:0:ORG] released it, and Young Money was paid.",
        rf"(?!Young)(?P<o>{W}) Entertainment released it, and (?P=o) was paid\.",
    ),
    "a family of products": (
        "The [Galaxy Note:0:MISC] is smaller than the [Galaxy Tab:1:MISC].",
        rf"The (?!Galaxy)(?P<t>{W}) Note is smaller than the (?P=t) Tab\.",
    ),
    "a word that two names share": (
        "[Debub Gondar:0:LOC] borders on [Debub Wollo:1:LOC].",
        rf"(?P<p>{W}) (?P<q>{W}) borders on (?P=p) (?!(?P=q)){W}\.",
    ),
    "a city and its state": (
        "[New York:0:LOC] has the [New York City Subway:1:LOC].",
        rf"(?!New York)(?P<p>{W}) has the (?P=p) City Subway\.",
    ),
    "the parts of a country": (
        "They fly to the southern and central [United States:0:LOC], beyond the hills.",
        rf"They fly to southern and central {W}, beyond the hills\.",
    ),
    "a surname alone, and a relative": (
        "[Ines Varga:0:PER] taught [Pal Varga:1:PER]. [Varga:0:PER] retired, and Varga wrote.",
        rf"{W} (?P<s>{W}) taught {W} (?P=s)\. (?P=s) retired, and (?P=s) wrote\.",
    ),
    "a given name alone": (
        "[Ines Varga:0:PER] left. Ines is in Ines Arbor.",
        rf"(?P<g>{W}) {W} left\. (?P=g) is in Ines Arbor\.",
    ),
    "initials": (
        "[John Henry Dearle:0:PER], or [J. H. Dearle:0:PER], or [J.H. Dearle:0:PER]",
        rf"(?P<j>[A-Z])[a-z]+ (?P<h>[A-Z])[a-z]+ (?P<s>{W}), or (?P=j)\. (?P=h)\. (?P=s), or (?P=j)\.(?P=h)\. (?P=s)",
    ),
    "a nickname": (
        '[Wilfried "Willi" Varga:0:PER] left.',
        rf'(?P<g>[A-Z])[a-z]+ "(?P=g)[a-z]+" {W} left\.',
    ),
    "a title and a suffix": (
        "[Sir Paul Desmarais Jr.:0:PER] met [Henry VIII:1:PER].",
        rf"Sir {W} {W} Jr\. met {W} VIII\.",
    ),
    "a family name that comes first": (
        "[Lee Jae-yong:0:PER] leads. Mr [Lee:0:PER] spoke.",
        rf"{W} (?P<s>{W}) leads\. Mr (?P=s) spoke\.",
    ),
    "a name across a line break": (
        "Ask [Ines Varga:0:PER], or Ines\nVarga.",
        rf"Ask (?P<g>{W}) (?P<s>{W}), or (?P=g)\n(?P=s)\.",
    ),
    "capitals": (
        "INES VARGA SIGNS\n\n[Ines Varga:0:PER] signed.",
        r"(?P<g>[A-Z]+) (?P<s>[A-Z]+) SIGNS\n\n(?i:(?P=g) (?P=s)) signed\.",
    ),
    "head words": (
        "[Lake Erie:0:LOC] is near [Oberlin University:1:ORG] and [Cook County:2:LOC].",
        rf"Lake {W} is near {W} University and {W} County\.",
    ),
    "a name of ordinary words": ("The [Museum of Army Flying:0:ORG] opened.", rf"The {W} Museum opened\."),
    "a city of three words": ("He saw [New York City:0:LOC].", rf"He saw {W} City\."),
    "a firm that is a word too": (
        "[Ines Varga:0:PER] runs [Apple:1:ORG], and eats an apple. Apple pays.",
        rf"{W} {W} runs (?P<a>{W}), and eats an apple\. (?P=a) pays\.",
    ),
    "a name inside another": (
        "[Calgary:0:LOC] elects the [Calgary City Council:1:ORG]. The [Council:1:ORG] meets.",
        rf"(?P<c>{W}) elects the (?P=c) City Council\. The Council meets\.",
    ),
    "an acronym": (
        "The [Norlight Power Company:0:ORG] ([NPC:0:ORG]) grew. NPC pays.",
        r"The (?P<n>[A-Z])[a-z]+ Power Company \((?P=n)PC\) grew\. (?P=n)PC pays\.",
    ),
    "an acronym that comes first": (
        "[TZF:0:ORG] ([The Zorb Factory:0:ORG]) grew.",
        r"(?P<z>[A-Z])F \(The (?P=z)[a-z]+ Factory\) grew\.",
    ),
    "an acronym that nobody marked": (
        "[Amazon Web Services:0:ORG] (AWS) grew.",
        r"(?P<a>[A-Z])[a-z]+ Web Services \((?P=a)WS\) grew\.",
    ),
    "a ticker": (
        "[Microsoft:0:ORG] (NASDAQ: MSFT) grew.",
        r"(?P<m>[A-Z])[a-z]+ \(NASDAQ: (?P=m)[A-Z]{3}\) grew\.",
    ),
    "letters of one word": ("[Volkswagen:0:ORG] grew. VW pays.", r"(?P<v>[A-Z])[a-z]+ grew\. (?P=v)[A-Z] pays\."),
    "addresses": (
        "[Ines Varga:0:PER] of [Norlight:1:ORG]: ivarga@norlight.example, https://getnorlight.example/Ines_Varga",
        rf"(?P<g>(?P<i>[A-Z])[a-z]+) (?P<s>{W}) of (?P<n>{W}): (?i:(?P=i)(?P=s)@(?P=n))\.example, "
        r"https://get(?i:(?P=n))\.example/(?P=g)_(?P=s)",
    ),
    "Markdown": (
        "# **[Norlight:0:ORG]**\r\n\r\n- _Norlight_  pays\t[the\xa0bill](x.md)\n",
        rf"# \*\*(?P<n>{W})\*\*\r\n\r\n- _(?P=n)_  pays\t\[the\xa0bill\]\(x\.md\)\n",
    ),
    "a country, its demonym and another people": (
        "A [French:1:LOC] poet in [France:2:LOC] is read by Italians.",
        rf"An? (?P<c>{W}a)n poet in (?P=c) is read by Italians\.",
    ),
    "a country with an article": (
        "The [United States:0:LOC] has a [U.S.:0:LOC] army, and he left the [U.S.:0:LOC]",
        rf"(?P<u>{W}a) has an? (?P=u)n army, and he left (?P=u)\.",
    ),
    "a demonym that is a plural noun": (
        "The [Spanish:0:LOC] were in [Spain:1:LOC].",
        rf"The (?P<s>{W}a)ns were in (?P=s)\.",
    ),
    "a derived word": (
        "He left [Milan:1:LOC] for Milanese suburbs.",
        rf"He left (?P<m>{W}?)[eiy]* for (?P=m)i?a?n suburbs\.",
    ),
    "a derived word that no ending makes": (
        "A [Venetian:1:LOC] poet in [Venice:2:LOC].",
        rf"An? (?P<v>{W}?)i?a?n poet in (?P=v)[aeiy]*\.",
    ),
    "a derived word in lower case": (
        "[Haleakala:0:LOC] has Schiedea haleakalensis.",
        r"(?P<h>[A-Z][a-z]+?)[aeiouy]* has Schiedea (?i:(?P=h))ensis\.",
    ),
    "a word that only the derived one is marked for": (
        "The [Silesian:0:LOC] towns of Silesia.",
        rf"The (?P<s>{W}?)i?a?n towns of (?P=s)[aeiy]*\.",
    ),
    "a plural": ("The [Zorb Party:0:ORG] lost the Zorbs.", rf"The (?P<z>{W}) Party lost the (?P=z)s?\."),
    "a translation": (
        "[Kungliga Hovkapellet:0:ORG] (The [Royal Court Orchestra:0:ORG]) played.",
        rf"(?P<k>{W}) \(The (?P=k) Orchestra\) played\.",
    ),
    "a spelling in another script": (
        "[Ivan Borovkov:0:PER] (Иван Боровков) left.",
        rf"(?P<g>{W}) (?P<s>[A-Z])[a-z]+(?P<end>[a-z]) \((?P=g) (?P=s)[a-z]+(?P=end)\) left\.",
    ),
    "a name without its accents": (
        "[Ines Fernández:0:PER] left. [Fernandez:0:PER] wrote.",
        rf"{W} (?P<s>{W}) left\. (?P=s) wrote\.",
    ),
    "a given name that is also a word": ("[Miles Varga:0:PER] left.", rf"(?!Miles){W} {W} left\."),
    "a possessive": ("[Ann Jones:0:PER]' book.", rf"{W} {W}(s'|(?<!s)'s) book\."),
    "dates, general names and pronouns stay": (
        "[Ines Varga:0:PER] joined the [Supreme Court:1:ORG] in [May 1998:2:TIME]. [Her son:3:PER] saw [her:0:PER].",
        rf"{W} {W} joined the Supreme Court in May 1998\. Her son saw her\.",
    ),
    "a name whose meaning is given stays": (
        '[Ines Varga:0:PER] saw [Monte Rosso:1:LOC], meaning "red hill".',
        rf'{W} {W} saw Monte Rosso, meaning "red hill"\.',
    ),
    "the language of a gloss stays": (
        "[Norlight:0:ORG] is written in [German:1:MISC].",
        rf"{W} is written in German\.",
    ),
    "a surname that is also a word": (
        "[Neil Young:0:PER] sang. Young people came, as young people do.",
        rf"{W} {W} sang\. Young people came, as young people do\.",
    ),
    "a currency stays": ("The [US:0:LOC] paid US$5.", rf"{W} paid US\$5\."),
}
OLD = {
    "Varga",
    "Dearle",
    "Desmarais",
    "Henry",
    "Erie",
    "Oberlin",
    "Cook",
    "Calgary",
    "Norlight",
    "French",
    "United",
    "Milan",
    "Jones",
    "Neil",
    "Lee",
}


@pytest.mark.parametrize(("marked", "pattern"), CASES.values(), ids=CASES)
def test_every_form_follows_its_name(marked, pattern, names):
    for seed in range(4):
        renamed = rename(marked, names=names, seed=seed)
        assert re.fullmatch(pattern, renamed.text), renamed
        assert OLD.isdisjoint(re.findall(r"\w+", renamed.text))


def stored_case(file, line=0):
    return json.loads((Path(__file__).parent / "cases" / f"{file}.jsonl").read_text("utf-8").splitlines()[line])


L = r"[^\W\d]+"
STORED = [
    (
        "surname-is-a-word",
        0,
        "en",
        rf"{W} (?P<s>{W}) works for {W} Foods\. (?P=s) buys the grain\. Brown rice sells .*",
    ),
    (
        "surname-is-a-word",
        1,
        "en",
        rf"{W} (?P<s>{W}) works for {W} Foods\. (?P=s) once wrote a book on Abraham Lincoln\.",
    ),
    ("surname-is-a-word-fr", 0, "fr", rf"{L} (?!Roche)(?P<s>{L}) travaille chez {L}\. (?P=s) taille la roche\."),
    ("particles-nl", 0, "nl", rf"J\.Th\. van der (?!Molen)(?P<s>{L}) werkt bij {L}\. Van der (?P=s) is bakker\."),
    ("particles-nl", 1, "nl", rf"(?!Pieter){L} van der (?P<s>{L}) werkt bij {L}\. Van der (?P=s) is bakker\."),
    ("particles-nl", 2, "nl", rf"J\.Ph\. de (?!Groot){L} werkt bij {L}\."),
    (
        "name-in-address",
        0,
        "en",
        rf"(?P<g>{W}) (?P<s>{W}) works for (?!Brindle)(?P<f>{W}) Foods\. "
        rf"Write to (?i:(?P=g)\.(?P=s)@(?P=f))foods\.example "
        r"or see https://(?i:(?P=f))foods\.example/staff/(?P=g)_(?P=s) today\.",
    ),
]


def by_both_routes(row, **options):
    yield relcf.rename(row["text"], entities=row["entities"], **options).text
    yield relcf.Covered(extra_share=1, **options).swap(row)["text"]


@pytest.mark.parametrize(("file", "line", "language", "pattern"), STORED)
def test_the_stored_cases_as_text_and_as_documents(file, line, language, pattern, names):
    for text in by_both_routes(stored_case(file, line), names=names, language=language):
        assert re.fullmatch(pattern, text), text


@pytest.mark.parametrize(("line", "before"), [(0, "Mr"), (1, "son,")])
def test_a_word_outside_the_span_tells_the_gender(line, before, names):
    for text in by_both_routes(stored_case("gender-outside-span", line), names=names):
        given = re.search(rf"{before} (\w+)", text)[1]
        assert given in MEN or gender_of(given) == "man", text


def test_a_decade_does_not_move_with_the_years():
    text = "She came in 2004, in the early 2000s and stayed."
    analysis = Analysis(text, [[Mention(12, 16, "TIME")], [Mention(31, 36, "TIME")]])
    assert [analysis.text.spelling(site.span) for site in analysis.sites] == ["2004"]


def test_a_name_that_runs_over_a_line_end_is_a_full_name():
    one, other = (rename(f"[Ramon{gap}Echeverria:0:PER] left.").text for gap in " \n")
    assert other == one.replace(" ", "\n", 1)
