"""The public page, feedback and replays, as files and in a real browser."""

import json
import re
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest

import arena
from arena.report.board import board_values
from arena.report.feedback import write_feedback
from arena.report.redaction import without_repeated_tracebacks
from arena.report.rendering import render
from arena.report.replay_page import film_of
from arena.report.worst_games import WorstGames
from helpers import (
    Boxed,
    Nth,
    NthAgent,
    RandomAgent,
    TwoSteps,
    browser,
    needs,
    play,
    run_arena,
    start_arena,
    wait_until,
    write_bot,
)

SEED = 918273645
MARKUP = "</script><img src=x onerror=\"document.title='ran'\">'"
in_a_browser = needs("chromium")


@pytest.fixture(scope="module")
def contest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("contest")
    write_bot(folder / "bots/adalove.py", "print('said by ada'); return obs.legal_actions[-1]")
    write_bot(folder / "bots/bobbish.py", "return obs.legal_actions[0]")
    write_bot(folder / "bots/crasher.py", "raise KeyError('a private error')")
    play("kuhn_poker", folder / "bots", deals=12, seed=SEED, questions=500, out=folder / "run")
    done = run_arena("report", folder / "run", "--public", "--feedback")
    assert done.returncode == 0, done.stderr
    return folder / "run"


@contextmanager
def browsing(path, width):
    with browser() as chromium:
        page = chromium.new_page(viewport={"width": width, "height": 800}, offline=True)
        asked, errors, address = [], [], Path(path).resolve().as_uri()
        page.on("request", lambda request: asked.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        yield page
        assert page.title() != "ran"
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert {url for url in asked if not url.startswith("data:")} == {address}
        assert not errors


@pytest.mark.slow
def test_the_public_page_has_nothing_private_and_its_pseudonyms_last(contest):
    page = (contest / "public/index.html").read_text()
    names = pd.read_csv(contest / "pseudonyms.csv").set_index("agent").pseudonym
    for private in (*names.index, str(SEED), str(contest.parent), "private error", "solver"):
        assert private not in page
    assert all(name in page for name in names)
    assert [path.name for path in (contest / "public").iterdir()] == ["index.html"]
    run_arena("report", contest, "--public")
    assert (contest / "public/index.html").read_text() == page


@pytest.mark.slow
def test_feedback_has_an_entrants_own_matters_and_nobody_elses(contest):
    pages = {path.stem: path.read_text() for path in (contest / "feedback").glob("*.html")}
    own = {"adalove": "said by ada", "crasher": "a private error", "bobbish": "A solver plays"}
    assert all(words in pages[label] for label, words in own.items())
    for label, page in pages.items():
        assert [other for other in pages if other in page] == [label]
        assert str(SEED) not in page
        assert str(contest.parent) not in page
    assert "a private error" not in pages["adalove"]


@pytest.mark.slow
def test_a_live_page_and_a_report_come_while_the_run_goes_on(tmp_path):
    for name in "abc":
        write_bot(tmp_path / f"bots/{name}.py", "time.sleep(0.002); return 1", "import time")
    options = "--game", "kuhn_poker", "--deals", 10**6, "--workers", 1, "--live", "--out", "run"
    with start_arena("run", "bots", *options) as run:
        wait_until((tmp_path / "run/public/index.html").exists)
        page = (tmp_path / "run/public/index.html").read_text()
        assert 'http-equiv="refresh"' in page
        assert "still to play" in page
        done = run_arena("report", "run")
        assert (done.returncode, run.poll()) == (0, None), done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    "spec",
    [
        *("kuhn_poker", "leduc_poker(players=3)", "liars_dice", "liars_dice(dice=2)", "dark_hex"),
        *("phantom_tic_tac_toe", "flop_holdem", "lost_cities", "rock_paper_scissors(rounds=3)"),
        *("openspiel:chess", "openspiel:connect_four", "pettingzoo:classic/connect_four"),
    ],
)
def test_games_draw_every_seats_view(spec):
    game = arena.load_game(spec)
    results = play(game, ["a=random", "b=random", "c=random"][: game.num_players], deals=1)
    film = film_of(results._analysis, Path(), game, 0)
    assert len(film["views"][:-1]) == game.num_players
    for view in film["views"][:-1]:
        drawings = [film["pictures"][number][1] for _, number in view["frames"]]
        assert all(ElementTree.fromstring(each).tag.endswith("svg") for each in drawings)
        assert len(set(drawings)) > 1


@pytest.mark.slow
@in_a_browser
@pytest.mark.parametrize("width", [1200, 360])
def test_a_replay_steps_by_button_and_key_and_a_seat_sees_only_its_own(contest, width):
    assert run_arena("replay", contest, 0, "--html", "game.html").returncode == 0
    with browsing("game.html", width) as page:
        page.get_by_role("button", name="Next").click()
        assert page.inner_text(".caption") == "1 of 3: chance moves."
        page.keyboard.press("ArrowRight")
        assert page.inner_text(".caption") == "2 of 3: adalove (seat 0): bet."
        page.keyboard.press("ArrowLeft")
        first = page.get_attribute("img", "alt")
        page.select_option("select", index=1)
        second = page.get_attribute("img", "alt")
        page.select_option("select", label="everything")
        assert page.inner_text(".position") == f"seat 0: {first}\nseat 1: {second}"
        assert first != second
        page.keyboard.press("End")
        assert page.inner_text(".caption").startswith("3 of 3: bobbish (seat 1): pass")
        assert page.inner_text(".result") == "adalove (seat 0) wins, +1 to -1."
    with browsing(contest / "feedback/bobbish.html", width) as page:
        assert page.evaluate("document.querySelector('img').naturalWidth") > 0


@pytest.mark.slow
@in_a_browser
@pytest.mark.parametrize("width", [1200, 360])
def test_a_long_board_is_searched_and_sorted_and_has_everyone_head_to_head(width):
    agents = {f"bot {k}": NthAgent(k % 2) for k in range(69)} | {MARKUP: NthAgent(0)}
    options = {"schedule": "ladder", "games": 420, "in_process": True, "live": True}
    play("kuhn_poker", agents, deals=None, out="run", **options)
    with browsing("run/report.html", width) as page:
        listed = page.locator("#meetings summary")
        assert set(listed.all_text_contents()) == set(agents)
        names = page.locator(".board tbody tr:visible .text")
        page.select_option("#sort", label="Entrant, falling")
        assert names.first.inner_text().strip() == "bot 68"
        page.fill("#find", "BOT 6")
        assert names.count() == 10
        page.reload()
        assert (names.count(), names.first.inner_text().strip()) == (10, "bot 68")
    with browsing("run/public/index.html", width) as page:
        assert page.locator(".board tbody tr").count() == 70


def film_between(game, agents, **options):
    game = arena.load_game(game)
    return film_of(play(game, agents, deals=1, **options)._analysis, Path(), game, 0)


def captions(film, seat):
    return [caption for caption, _ in film["views"][seat]["frames"]][1:]


@pytest.mark.parametrize("game", ["kuhn_poker", Boxed()])
def test_a_seat_sees_the_others_public_moves(game):
    film = film_between(game, {"a": NthAgent(1), "b": NthAgent(0)})
    assert captions(film, 0)[-2:] == captions(film, 1)[-2:] == captions(film, 2)[-2:]


@pytest.mark.parametrize("game", [TwoSteps(), "pettingzoo:classic/rps"])
def test_a_seat_does_not_see_a_hidden_move(game):
    assert (
        captions(film_between(game, {"a": NthAgent(1), "b": NthAgent(0)}), 1)[0]
        == "a (seat 0) moves"
    )


def test_a_deal_is_one_step():
    film = film_between("lost_cities", ["a=random", "b=random"])
    own, other, everything = (captions(film, seat) for seat in range(3))
    assert own[0] == other[0] == "chance moves"
    assert len(everything[0].split(", ")) == 16
    assert own[1] == other[1] == everything[1]


class FoolsMate(arena.Agent):
    def setup(self, game):
        self.game = game

    def act(self, obs):
        names = self.game.describe_actions(obs)
        move = next(name for name in ("Qh4#", "e5", "f3", "g4") if name in names)
        return obs.legal_actions[names.index(move)]


def test_chess_has_its_coordinates_and_its_result():
    film = film_between("openspiel:chess", {"a": FoolsMate(), "b": FoolsMate()})
    assert film["result"] == "a (Black) wins by checkmate, 0-1."
    for view in film["views"]:
        texts = ElementTree.fromstring(film["pictures"][view["frames"][-1][1]][1]).findall(
            "{*}text"
        )
        at = {each.text[0]: (float(each.get("x")), float(each.get("y"))) for each in texts}
        assert at["♛"] == pytest.approx((at["h"][0], at["4"][1]), abs=10)


@pytest.mark.parametrize("schedule", ["round_robin", "ladder"])
def test_the_worst_games_are_different_losses(schedule):
    agents = {"a": "random", "b": "random", "c": "random", "folder": Nth(0)}
    results = play("kuhn_poker", agents, deals=5, schedule=schedule, seed=SEED)
    analysis, games = results._analysis, results.games().set_index(["agent", "game_id"])
    for label in agents:
        ids = WorstGames(analysis).losses(label, 3)
        assert (games.loc[label].loc[ids, "return"] < 0).all()
        places = map(analysis.record.locate, ids)
        played = {(k.seatings[at].index(label), *k.moves(deal, at)) for k, deal, at in places}
        assert len(played) == 3


def test_a_loss_is_shown_once_and_a_win_never():
    agents = {"rock": NthAgent(0), "paper": NthAgent(1), "paper too": NthAgent(1)}
    worst = WorstGames(play("rock_paper_scissors", agents, deals=5)._analysis)
    assert len(worst.losses("rock", 3)) == 2  # one in each seat
    assert worst.losses("paper", 3) == []


def test_feedback_has_one_game_and_one_traceback_for_one_fault(contest):
    page = (contest / "feedback/crasher.html").read_text()
    films = [json.loads(text) for text in re.findall(r"data-film='(.*?)'>", page)]
    assert sum(bool(film["faults"]) for film in films) == 1
    assert page.count("Traceback (most") == 1
    logged = (contest / "logs/crasher.log").read_text().count("Traceback (most")
    assert f"[{logged} times in all]" in page


def test_tracebacks_are_the_same_if_their_stacks_are():
    stack = 'Traceback (most recent call last):\n  File "bot.py", line {}\nKeyError: {}\n'.format
    log = f"a\n{stack(1, 'x')}b\n{stack(2, 'x')}{stack(1, 'y')}c\n"
    assert (
        without_repeated_tracebacks(log)
        == f"a\n{stack(1, 'x')}[2 times in all]\nb\n{stack(2, 'x')}c\n"
    )


def test_a_disqualified_bot_does_not_set_the_maps_scale():
    agents = {"rock": NthAgent(0), "paper": NthAgent(1)}

    def shades(others):
        analysis = play("leduc_poker", agents | others, deals=30)._analysis
        drawn = board_values(analysis, {"was_live": False})["map"]
        return drawn["largest"], {pair: cell["shade"] for pair, cell in drawn["cells"].items()}

    assert shades({"crasher": NthAgent(9)}) == shades({})


@pytest.mark.slow
def test_a_knockouts_page_has_its_bracket_scores_and_winner():
    play("rock_paper_scissors", {"a": Nth(0), "b": Nth(0), "c": Nth(1)}, out="seeds")
    agents = {"a": Nth(0), "b": Nth(1), "c": Nth(2)}
    play("rock_paper_scissors", agents, schedule="knockout", seeding="seeds", out="cup")
    bracket = Path("cup/report.html").read_text().partition('id="bracket"')[2].partition("<h2")[0]
    text = " ".join(re.sub("<.*?>", " ", bracket).split())
    assert "c won the knockout." in text
    assert text.endswith("Semi-finals c a bye a -1.000 b +1.000 Final c +1.000 b -1.000")


@pytest.mark.parametrize(
    ("options", "meaning"),
    [
        ({"rank_by": "elo"}, "200 points more means"),
        ({"rank_by": "nash"}, "entering copies changes nothing"),
        ({"gauntlet": "a"}, "return is against the whole field"),
        ({"schedule": "ladder", "games": 2, "deals": 1}, "in 1 round of"),
    ],
)
def test_the_public_page_says_what_its_ranking_means(options, meaning):
    play("kuhn_poker", ["a=random", "b=random", "c=random"], live=True, out="run", **options)
    assert meaning in Path("run/public/index.html").read_text()


@pytest.mark.parametrize("schedule", ["ladder", "knockout"])
@pytest.mark.parametrize("seed", [None, 2**62])
def test_who_met_whom_is_shown_only_if_nobody_can_repeat_the_draw(schedule, seed):
    agents = {f"bot{k}": NthAgent(k % 3) for k in range(4)}
    results = play("rock_paper_scissors", agents, schedule=schedule, seed=seed, live=True, out="r")
    write_feedback(results._analysis, Path("r"), arena.load_game("rock_paper_scissors"))
    names = pd.read_csv("r/pseudonyms.csv").set_index("agent").pseudonym
    public, own = (Path("r", k).read_text() for k in ("public/index.html", "feedback/bot0.html"))
    assert all(name in public for name in names)
    assert ('id="map"' in public) == bool(seed)
    assert ('id="bracket"' in public) == bool(seed and schedule == "knockout")
    assert names["bot0"] in own
    assert any(name in own for name in names.drop("bot0")) == bool(seed)


def test_sampled_figures_have_margins():
    results = play("kuhn_poker", {"a": RandomAgent(), "b": "random"}, questions=8000, out="run")
    sampled, exact = (results._analysis.record.measurements[label].leaks for label in "ab")
    truth = {(leak.seat, leak.key): leak.nash_conv_saved for leak in exact}
    for leak in sampled[:3]:
        assert (
            abs(leak.nash_conv_saved - truth[leak.seat, leak.key])
            < leak.margin
            < leak.nash_conv_saved
        )
    page = Path("run/report.html").read_text()
    assert f"±{sampled[0].margin / 2:.4f}" in page
    assert re.search(r"~0\.\d{4} <small>[±+]0\.\d{4}", page)


@pytest.mark.slow
@in_a_browser
def test_a_phone_finds_a_name_and_its_head_to_head_results():
    long = "Wolfeschlegelsteinhausen" * 6
    agents = {k: Nth(1) for k in map(str, range(10))} | {"elmada": Nth(0), "Zoë_Fir": Nth(2)}
    play("rock_paper_scissors", agents | {long: Nth(0)}, out="run")
    with browsing("run/report.html", 360) as page:
        for typed, label in {"zoe fir": "Zoë_Fir", "wolfe": long, "Ada Elm": "elmada"}.items():
            page.fill("#find", typed)
            assert page.locator(".board tbody tr:visible .text").all_inner_texts() == [label]
            assert page.eval_on_selector("#board", "box => box.scrollWidth == box.clientWidth")
        page.click("#meetings summary:visible")
        assert "Ahead of\n\nZoë_Fir: +1.000 (exact)" in page.inner_text("#meetings")
        page.set_viewport_size({"width": 900, "height": 800})
        page.fill("#find", "")
        assert page.eval_on_selector("#board", "box => box.scrollWidth == box.clientWidth")
        page.set_viewport_size({"width": 360, "height": 800})


class Marked(TwoSteps):
    def describe(self, view):
        return MARKUP

    def action_name(self, action):
        return MARKUP

    def draw_view(self, view):
        inside = "<script>top.document.title='ran'</script><image href='elsewhere.png'/>"
        return f"<svg xmlns='http://www.w3.org/2000/svg' width='9' height='9'>{inside}</svg>"


@in_a_browser
def test_markup_in_names_views_and_drawings_stays_inert():
    results = play(Marked(), {MARKUP: NthAgent(0), "b": NthAgent(1)}, in_process=True)
    film = film_of(results._analysis, Path(), Marked(), 0)
    Path("game.html").write_bytes(render("replay", "player", title=MARKUP, film=film))
    with browsing("game.html", 360) as page:
        page.keyboard.press("ArrowRight")
        assert page.inner_text(".caption").count(MARKUP) == 2
        assert page.locator("img").count() == 1
        page.select_option("select", label="everything")
        assert MARKUP in page.inner_text(".position")
