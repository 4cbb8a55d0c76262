"""Who is let in. These walk the URL map, so a new page is covered as soon as it exists."""

import io

import pytest

from tests.support.corpus import MESSAGES

OPEN = {"console.sign_in", "console.static"}
FOR_CLASSIFY = {
    "models_home",
    "models_go_home",
    "sign_in_sign_out",
    "models_show",
    "playground_show",
    "playground_answer",
    "labels_show",
    "connect_show",
    "score_show",
    "files_preview_score",
    "files_download",
    "files_summarise_score",
}
FOR_KEYS = {"keys_show", "keys_create", "keys_confirm_revoke", "keys_revoke"}
FOR_ADMIN = {
    *FOR_KEYS,
    "models_create",
    "labels_ask_name",
    "labels_rename",
    "labels_confirm_delete",
    "labels_delete",
    "documents_confirm_delete_matching",
    "documents_delete_matching",
    "quality_set_threshold",
    "settings_show",
    "settings_save",
    "settings_confirm_delete",
    "settings_delete",
    "settings_confirm_copy",
    "settings_copy",
    "undo_ask",
    "undo_confirm_changes",
    "undo_changes",
}
TRY = "/console/models/default/try"


def guarded(api, method=None):
    """Each console address that is not open: its name, its method and its path."""
    found = [
        (rule.endpoint.removeprefix("console."), verb, rule.rule.replace("<name>", "default"))
        for rule in api.app.url_map.iter_rules()
        if (rule.rule == "/" or rule.rule.startswith("/console")) and rule.endpoint not in OPEN
        for verb in rule.methods - {"HEAD"}
        if method in (None, verb)
    ]
    assert len(found) > 15
    return found


def post_either_way(client, path, fields, **options):
    """As a plain form or, where that is the wrong type, with a file."""
    response = client.post(path, data=fields, buffered=True, **options)
    if response.status_code == 415:
        file = io.BytesIO(b"text,label\nhello there,ham\n"), "a.csv"
        response = client.post(path, data={**fields, "file": file}, buffered=True, **options)
    return response


def forbidden_to(api, visitor):
    def status(method, path):
        if method == "GET":
            return visitor.get(path).status_code
        return post_either_way(visitor.client, path, {"csrf": visitor.token()}).status_code

    sign_out_last = sorted(guarded(api), key=lambda page: page[0] == "sign_in_sign_out")
    return {name for name, method, path in sign_out_last if status(method, path) == 403}


@pytest.fixture
def locked(make_api):
    api = make_api(api_key="operator")
    api.learn(MESSAGES)
    return api


def test_with_keys_every_page_asks_a_stranger_to_sign_in(locked, visit):
    stranger = visit(locked)
    assert "API key" in stranger.get("/").text
    assert stranger.get("/").status_code == 200
    for _, method, path in guarded(locked):
        if path != "/":
            response = stranger.client.open(path, method=method)
            assert response.location.startswith("/console/sign-in"), path


@pytest.mark.parametrize(
    "remote",
    [
        {"environ_base": {"REMOTE_ADDR": "192.0.2.1"}},
        {"headers": {"X-Forwarded-For": "192.0.2.1"}},
        {"headers": {"Host": "rebound.example"}},
    ],
)
def test_without_keys_every_page_refuses_all_but_loopback(api, visit, remote):
    for _, method, path in guarded(api):
        response = visit(api).client.open(path, method=method, **remote)
        assert (response.status_code, response.mimetype) == (403, "text/html"), path
        assert "bayesd keys create" in response.text


def test_a_classify_key_reaches_only_what_it_could_through_the_api(locked, visit):
    visitor = visit(locked).sign_in(locked.post("/keys", role="classify")["key"])
    answer = visitor.post(f"{TRY}/answer", text="free money").text
    assert "spam" in answer
    assert "<mark" not in answer
    everything = {name for name, _, _ in guarded(locked)}
    assert forbidden_to(locked, visitor) == everything - FOR_CLASSIFY


def test_a_learn_key_cannot_administer(locked, visit):
    visitor = visit(locked).sign_in(locked.post("/keys", role="learn")["key"])
    marks = io.BytesIO(b"text,label\ngood,2\nbad,1\n"), "marks.csv"
    learned = visitor.post("/console/models/default/upload/learn", file=marks, ordinal="on")
    assert learned.status_code == 403
    assert forbidden_to(locked, visitor) == FOR_ADMIN


def test_a_key_for_one_model_sees_and_makes_no_other(locked, visit):
    locked.put("/models/mine")
    locked.put("/models/secret-plans")
    visitor = visit(locked).sign_in(locked.post("/keys", role="admin", model="mine")["key"])
    assert "secret-plans" not in visitor.get("/").text
    assert visitor.post("/console/models", name="another").status_code == 403
    of_default = {name for name, _, path in guarded(locked) if "/default/" in path}
    assert forbidden_to(locked, visitor) == of_default | FOR_KEYS


def test_the_api_takes_a_session_neither_as_a_cookie_nor_as_a_key(locked, visit):
    visitor = visit(locked).sign_in("operator")
    assert visitor.get("/documents").status_code == 401
    session = visitor.client.get_cookie("bayesd_session").value
    assert b"operator".hex() not in session
    locked.with_key(session).refused(401, "GET", "/documents")


def test_a_wrong_key_starts_no_session(locked, visit):
    visitor = visit(locked)
    assert "not valid" in visitor.post("/console/sign-in", key="guess").text
    assert visitor.client.get_cookie("bayesd_session") is None


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_cookie_is_hidden_from_scripts_and_secure_over_https(locked, visit, scheme):
    visitor = visit(locked)
    visitor.post("/console/sign-in", {"X-Forwarded-Proto": scheme}, key="operator")
    cookie = visitor.client.get_cookie("bayesd_session")
    assert (cookie.http_only, cookie.same_site, cookie.secure) == (True, "Lax", scheme == "https")


def test_signing_in_leads_only_to_the_consoles_own_pages(locked, visit):
    def after(wanted):
        return visit(locked).post("/console/sign-in", key="operator", next=wanted).location

    assert after(f"{TRY}?a=b") == f"{TRY}?a=b"
    for foreign in ["//a.example", "https://a.example", "/\\a.example", "/console/..//a.example"]:
        assert after(foreign) == "/"


@pytest.mark.parametrize("key", [None, "operator"])
def test_every_post_needs_our_token_and_our_origin(make_api, visit, key):
    api = make_api(api_key=key)
    api.learn(MESSAGES)
    visitor, other = (visit(api).sign_in(key) if key else visit(api) for _ in range(2))
    forgeries = [
        ({"csrf": ""}, {}),
        ({"csrf": other.token()}, {}),
        ({"csrf": visitor.token()}, {"Origin": "http://localhost:81"}),
        ({"csrf": visitor.token()}, {"Sec-Fetch-Site": "same-site"}),
    ]
    for path in [path for _, _, path in guarded(api, "POST")] + ["/console/sign-in"] * bool(key):
        for fields, headers in forgeries:
            response = post_either_way(visitor.client, path, fields, headers=headers)
            assert response.status_code == 403, (path, fields, headers)
    assert api.get("/models/default")["documents"] == len(MESSAGES)


def test_every_reply_has_the_strict_policy_and_is_not_stored(taught, visit):
    for path in [path for _, _, path in guarded(taught, "GET")] + ["/console/nothing"]:
        response = visit(taught).get(path)
        assert response.status_code < 500, path
        assert response.headers["Cache-Control"] == "no-store"
        assert "default-src 'none'" in response.headers["Content-Security-Policy"]
        assert "unsafe" not in response.headers["Content-Security-Policy"]


def test_console_errors_are_pages_and_api_errors_stay_problems(api, visit):
    for path in ["/console/nothing", "/console/models/nothing/try"]:
        response = visit(api).get(path)
        assert (response.status_code, response.mimetype) == (404, "text/html")
    api.refused(404, "GET", "/consoles")
