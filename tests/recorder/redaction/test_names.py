import json

import pytest

from mcpeak_recorder.redaction import PLACEHOLDER, Hidden, holds_placeholder
from tests.support.recordings import FORM, as_bytes, exchange, multipart, new_redactor, request


def stored_body(body, **settings):
    return new_redactor(**settings).exchange(exchange(body=body))[0].response.body


def masked(body, **settings):
    return PLACEHOLDER.sub("*", stored_body(body, **settings).decode())


@pytest.mark.parametrize(
    "name",
    [
        *("secret", "client_secret", "password", "PGPASSWORD", "passwd", "Passphrase", "비밀번호"),
        *("sessionJwt", "otp", "authorization", "apikey", "secretValue", "SecretString"),
        *("access_token", "page_access_token", "password2", "secretText", "privateKeyData"),
        *("apiKey", "API Key", "x-api-key", "private_key", "SecretAccessKey", "signingKey"),
        *("license_key", "Ocp-Apim-Subscription-Key", "next-auth.session-token", "API_KEY_2"),
    ],
)
def test_the_last_word_makes_a_name_sensitive(name):
    assert masked({name: "pear"}) == json.dumps({name: "*"})


@pytest.mark.parametrize(
    "name",
    [
        *("user.pwd", "Cookie", "credential", "credentials", "token", "csrfmiddlewaretoken"),
        *("preview_token", "pagerduty_token", "nextcloudToken", "DB_PASS", "pw", "app_key"),
        *("API_KEY_PROD", "password_confirmation", "ENCRYPTION_KEY", "DD-APPLICATION-KEY"),
    ],
)
def test_an_everyday_word_needs_a_value_that_could_be_a_credential(name):
    assert masked({name: "pear-5512"}) == json.dumps({name: "*"})
    for ordinary in ("pear", "chocolate chip", "MD, PhD", "/home/ann/src2"):
        assert masked({name: ordinary}) == json.dumps({name: ordinary})


@pytest.mark.parametrize(
    "name", ["key", "primaryKey", "sessionid", "authValue", "secret_id", "GITHUB_TOKEN_WORK"]
)
def test_a_weak_word_needs_a_value_that_looks_generated(name):
    assert masked({name: "Zq7Lm2Xc9Vb4Nn6Kd1Rt8Wy3"}) == json.dumps({name: "*"})
    assert masked({name: "orders-2025-q3"}) == json.dumps({name: "orders-2025-q3"})


@pytest.mark.parametrize(
    "name",
    [
        *("turkey", "key", "public_key", "promptTokenCount", "token_type", "password_hint"),
        *("NextToken", "nextpagetoken", "page_token", "continuationToken", "syncToken"),
        *("signature", "sig", "appid", "secretary", "hotp_enabled", "eos_token", "design"),
    ],
)
def test_other_names_are_data(name):
    body = as_bytes({name: "plum-7731-aa-0123456789"})
    assert stored_body(body) == body


@pytest.mark.parametrize(
    "body",
    [
        '{"password":null,"secret":true,"token":"","otp":"false"}',
        '{"token":12,"max_token":128000,"cost_per_token":0.000002,"tokens":["a","b"]}',
        '[{"token":"Hello","logprob":-0.3},{"logprob":-1,"token":"{","top":[]}]',
        '{"properties":{"password":{"type":"string"}},"required":["password"]}',
        '{"dependencies":{"js-cookie":"^3.0.1"},"url":"https://x.test/a?token={token}"}',
        '{"say":"Enter \\"password\\": ","next":"x"}',
        '["<password>","x","</password>"]',
        'data: {"type":"token","content":"gpt-4o-2024"}\n\n',
        "<p>Run login <password> first.</p>",
        "connect(user=user, password=password)\ntoken = sha256(data)\nYour token: see-page-12",
        '<input type="password" name="password"> <a href="?key=created_at">x</a>',
        json.dumps({"text": json.dumps({"cut": "secret: |\n  ", "next": "kept"})}),
        "key=user:12345:profile&signature=0a1b2c3d4e5f",
        '{"z":1.10,  "a":2}\r\n',
        '[{"name":"password","value":"required"},{"token":{"value":12345678}}]',
        'Send Authorization: Bearer YOUR_TOKEN, or {password: "your-password"}',
    ],
)
def test_a_body_without_secrets_stays_as_it_is(body):
    assert stored_body(body) == body.encode()


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('{"accounts":[{"login":{"password":"%s"}}]}', None),
        ('{ "z":1.10, "token" :\n "%s" }', None),
        ('{"api_keys":["%s",["%s"]],"after":["kept"]}', None),
        ('{"text":"{\\"deep\\":\\"{\\\\\\"secret\\\\\\":\\\\\\"%s\\\\\\"}\\"}"}', None),
        ('{"a":1}\n{"password":"%s"}\n', None),
        ('event: x\ndata: {"token":"%s"}\n\n', None),
        ('{"pass\\u0077ord":"%s"}', None),
        ('{"authorization":"Bearer %s"}', None),
        ('{"cut":"short","password":"%s', None),
        ("{'password': '%s', 'user': 'ann'}", None),
        ("access_token=%s&scope=repo", None),
        ("See https://x.test/cb?a=1&amp;token=%s, or (https://x.test/#access_token=%s).", None),
        ('{"next":"https:\\/\\/x.test\\/?token=%s\\u0026page=2"}', None),
        ('{"next":"https://x.test/?token=%s\\u0026q=\\"a\\"","b":"?token=%s\\n"}', None),
        ("to=https%%3A%%2F%%2Fx.test%%2F%%3Ftoken%%3D%s%%26page%%3D2&b=1", None),
        ("<s:Login><s:Password type='text'>\n %s\n</s:Password></s:Login>", None),
        ('<login user="ann" password="%s"/><secret><![CDATA[%s]]></secret>', None),
        ("<p>&lt;token&gt;%s&lt;/token&gt;</p>", None),
        ('{"password":"a\\"b\\\\","user":"ann"}', '{"password":"*","user":"ann"}'),
        ("Server=db;Password=pear-5512;User=ann", "Server=db;Password=*;User=ann"),
    ],
)
def test_only_the_value_changes_in_each_syntax(body, expected):
    sent, hidden = (
        body if expected else body % ((word,) * body.count("%s")) for word in ("pear-5512", "*")
    )
    assert masked(sent) == (expected or hidden)


@pytest.mark.parametrize(
    "body",
    [
        '{"client_secret": {"value": "%s", "n": 1}}',
        '[{"name": "DB_PASSWORD", "value": "%s"}]',
        '<input name="csrf_token" value="%s">',
        '{"html": "<meta name=\\"csrf-token\\" content=\\"%s\\">"}',
        '{"query": "mutation { login(password:\\"%s\\") }"}',
        '{"error": "Bad header Authorization: Bearer %s"}',
    ],
)
def test_a_value_near_its_name_is_hidden_when_it_could_be_a_credential(body):
    assert masked(body % "pear-5512") == body % "*"
    assert masked(body % "required") == body % "required"


def test_a_number_stays_a_number():
    stored = json.loads(stored_body('{"otp":4711,"text":"{\\"otp\\": -4712}"}'))
    numbers = [stored["otp"], json.loads(stored["text"])["otp"]]
    assert all(isinstance(number, int) and holds_placeholder(number) for number in numbers)
    assert numbers[0] != numbers[1]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "latin-1"])
def test_a_body_keeps_its_encoding(encoding):
    stored = stored_body('{"café":1,"password":"pear"}'.encode(encoding))
    assert PLACEHOLDER.sub("*", stored.decode(encoding)) == '{"café":1,"password":"*"}'


def test_a_form_value_runs_to_the_next_ampersand():
    sent = request("/", "user%5Bpassword%5D=it's (a) pear.&next=1&client_secret=a%26b", FORM)
    body = new_redactor().request(sent).body.decode()
    assert PLACEHOLDER.sub("*", body) == "user%5Bpassword%5D=*&next=1&client_secret=*"


def test_a_text_part_is_hidden_and_a_png_is_not():
    png = b"\x89PNG\r\n\x1a\n" + bytes(range(256))

    def upload(key):
        return multipart("b0", ('name="api_key"', key), ('name="file"; filename="a.png"', png))

    stored = new_redactor().request(upload(b"two\r\n--lines"))
    assert stored.body == upload(b"redacted-secret-00000001").body


@pytest.mark.parametrize("name", ["key", "appid", "app_id", "serviceKey", "sig", "X-Amz-Signature"])
def test_more_names_count_in_a_url_when_the_value_could_be_a_credential(name):
    def query(value):
        return new_redactor().request(request(f"/?{name}={value}&q=1")).url.partition("?")[2]

    assert query("plum-7731-aa") == f"{name}=redacted-secret-00000001&q=1"
    for data in ("440", "created_at", "PROJ-1234", "photos/cat01.jpg", "2025-09-03"):
        assert query(data) == f"{name}={data}&q=1"


def test_request_headers_are_hidden_unless_harmless():
    harmless = [
        *(("Content-Type", "text/plain"), ("Accept-Language", "ko"), ("Range", "bytes=0-9")),
        *(("Notion-Version", "2025-09-03"), ("Host", "x.test"), ("X-Amz-Target", "Db.Get")),
    ]
    others = [("X-Tenant", "orchard-12345"), ("Idempotency-Key", "once-0123456789")]
    answer = '{"tenant":"orchard-12345","once":"once-0123456789","at":"2025-09-03T10:00:00Z"}'
    redactor = new_redactor()
    stored, notes = redactor.exchange(exchange(request(headers=harmless + others), answer))
    assert stored.request.headers[:6] == harmless
    label = redactor.label("orchard-12345")
    assert stored.request.headers[6:] == [("X-Tenant", label), others[1]]
    assert notes[0] == Hidden("request header", "X-Tenant", "header", label)
    assert stored.response.body == answer.replace("orchard-12345", label).encode()
    assert redactor.restore(stored.response).body == answer.encode()


def test_cookies_keep_their_lines_names_and_attributes():
    sent = request(headers=[("X-Api-Key", "plum-7731-aa"), ("Cookie", "tz=Europe/Berlin; n=1")])
    headers = [
        ("Set-Cookie", "sid=fig-20984-bb; Path=/; HttpOnly"),
        ("Set-Cookie", "theme=dark; Max-Age=60"),
        ("X-Seen", "key plum-7731-aa"),
        ("Access-Control-Allow-Credentials", "true"),
        ("X-Next-Token", "page-0123456789"),
    ]
    stored, _ = new_redactor().exchange(exchange(sent, "fig-20984-bb in Europe/Berlin", headers))
    assert [PLACEHOLDER.sub("*", value) for _, value in stored.response.headers] == [
        *("sid=*; Path=/; HttpOnly", "theme=dark; Max-Age=60", "key *", "true", "page-0123456789")
    ]
    assert PLACEHOLDER.sub("*", stored.request.headers[1][1]) == "tz=Europe/Berlin; n=1"
    assert PLACEHOLDER.sub("*", stored.response.body.decode()) == "* in Europe/Berlin"


def test_a_name_of_many_words():
    # If each of its endings were spelt out, they would take 20 GB.
    stored = new_redactor().exchange(exchange(headers=[("a." * 200_000 + "token", "pear")]))[0]
    assert PLACEHOLDER.fullmatch(stored.response.headers[0][1])


def test_settings_add_names_and_keep_names():
    body = '{"userSSN":"1","비밀번호":"2","\\ube44\\ubc00\\ubc88\\ud638":"3",'
    body += '"design_token":"red","lessn":"4"}'
    expected = body.replace('"1"', '"*"').replace('"2"', '"*"').replace('"3"', '"*"')
    assert masked(body, names=("ssn", "비밀번호"), keep=("designToken",)) == expected
    sent = request(headers=[("X-Tenant", "orchard")])
    assert new_redactor(keep=("x-tenant",)).request(sent) == sent


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("db:\n  user: ann\n  password: %s\n  port: 5432\n", "swordfish"),
        ("password: %s", "hunter2"),
        ("users:\r\n  - password: %s  # rotate\r\n", 'p@ss(w0rd&"x'),
        ("db:\n  password: '%s'\n", "correct horse"),
        ('db:\n  passwd: "%s"\n', "1234"),
        ("a: 1\nclient_secret: %s\n", "fig-20984-bb"),
        ("a: 1\napi_key: %s\n", "qzvkhtwnbxrmdlpe"),
        ("a: 1\nPassword: %s\n", "Tr0ub4dor&3"),
        ("    POSTGRES_PASSWORD: %s\n", "postgres"),
        ("DB_PASSWORD=%s\nDB_USER=ann\n", "a&b"),
        ("A=1\nexport SECRET=%s\n", "plum7731;x#(y"),
        ('A=1\nSMTP_PASSWORD="%s"\n', "abcd efgh ijkl"),
        ("[db]\npassword = %s\n", "hunter2"),
        ('[db]\npassword = "%s"\n', "swordfish"),
        ('id: 7\npassword: "%s"\n', "swordfish"),
        ('[INFO] login with password="%s" failed', "pear-5512"),
        ("a=1\nspring.datasource.password=%s\n", "swordfish"),
        ("A=1\r\nDB_PASS=%s\r\n", "pear-5512"),
        ("A=1\nENCRYPTION_KEY=%s\n", "pear-5512"),
        ("A=1\nSECRET_KEY_BASE=%s\n", "pear-5512"),
        ('a\nAPI_KEY: str = "%s"\n', "pear-5512"),
        ('a\napiKey := "%s"\n', "pear-5512"),
        ("db:\n  password: %s # new\n  port: 1\n", "correct horse battery staple"),
        ("a: 1\npassphrase: %s", "Tr0ub4dor horse 3"),
        ("A=1\r\nSMTP_PASSWORD=%s\r\nB=2", "abcd efgh ijkl mnop"),
        ("a\nPGPASSWORD=%s psql orchard\n", "pear-5512"),
        ("db:\n  password: |\n    %s\n  port: 1\n", "swordfish"),
        ("- token: >- # long\r\n    %s\r\n\r\n- b\r\n", "pear-5512\r\n\r\n      fig-20984"),
        ("a: 1\nclient_secret: |+\n  %s", "pear-5512"),
        ("a: 1\napi_key: |\n  %s\nnext: 1\n", "0f3a" * 16),
        ("return ['api_key' => '%s', 'user' => 'ann'];", "pear-5512"),
        ('Parameters: {"token"=>"%s", :n=>1}', "pear-5512"),
        ('login(:password => "%s")', "pear-5512"),
        ("Your login is ann, password: %s. Keep it safe.", "pear-5512"),
    ],
)
@pytest.mark.parametrize(("depth", "indent"), [(0, None), (1, None), (1, 2), (2, 2)])
def test_a_setting_in_a_text_file(text, secret, depth, indent):
    sent, hidden = text % secret, text % "*"
    for _ in range(depth):
        sent, hidden = (
            json.dumps({"file": each, "next": "kept"}, indent=indent) for each in (sent, hidden)
        )
    assert masked(sent) == hidden


@pytest.mark.parametrize(
    "text",
    [
        "password: pear-5512 rotated yesterday",
        "credentials: |\n  user: ann\n  password: pear-5512",
        "secret: |\n  hello\n  token=pear-5512",
    ],
)
def test_a_secret_inside_a_phrase_or_block_is_followed(text):
    for body in (f"{text}\nGot pear-5512", json.dumps({"file": text, "echo": "pear-5512"})):
        assert "pear" not in masked(body)


@pytest.mark.parametrize(
    "line",
    [
        *("password: string", "password: str", "token: Optional[str]", "password: z.string(),"),
        *("password: required", "token: expired", "token: Uint8Array", "max_token: 4096"),
        *("password: ${DB_PASSWORD}", 'password: "{{ vault }}"', "password: *default"),
        *("password: <your password>", "password: ********", "secret: |", "password: !vault |"),
        *("password = password", "password = typed", "password: user.password", "token = t2"),
        *("password=password,", "self.token = self.token2", "password = getpass()"),
        *("Password: must have 8 characters", "Password: forgotten?", "secret: santa"),
        *('password: "Enter your password"', "API_KEY=your-key-here", "API_KEY=", "PWD=/home/ann"),
        *(
            'token = state.push("inline", "", 0)',
            'password=form["password"],',
            "cookies: RequestsCookieJar",
        ),
        *('COOKIE = "cookie"', "ASK_PASSWORD = 5", 'password = b"a"', "password: SecretStr"),
        *("API_KEY=<my-api-key>", "CACHE_KEY=pear-5512", "USE_AUTH=true", "SORT_KEY=created_at"),
        '{"tough-cookie": "4.1.3"}',
        *("--- PASS: TestVet2/std", 'META_KEY = "x.test/client-info2"', "key: Optional[HttpKey]"),
        *("password: must have 8 characters", "password: Database password", "password: str None"),
        *(
            "password: |\n    ${{ secrets.DB }}",
            "token: >\n    The token to send",
            "- secret: |\n  c: 1",
        ),
        *(
            "'password' => 'required|min:8',",
            "'token' => \"Bearer $auth_token\",",
            "token => token.id2",
        ),
        *("Cookie: chocolate", "Authorization: required", "next_token: page-0123456789"),
    ],
)
def test_code_and_prose_that_look_like_a_setting_stay(line):
    in_json = json.dumps(f"a: 1\n{line}\n")
    for body in (f"a: 1\n  {line}\nb: 2", in_json, json.dumps(in_json)):
        assert masked(body) == body


@pytest.mark.parametrize(
    "sent",
    [
        request("/", "grant_type=authorization_code&code=pear&client_id=a", FORM),
        request("/", "code=pear&grant_type=authorization_code", FORM),
        request("/", "client_id=a&client_secret=x&code=pear-5512", FORM),
        request("/", "grant_type=urn%3Aietf%3Aparams%3Aoauth&device_code=pear", FORM),
        request("/", "code_verifier=pear-5512", FORM),
        request("/", {"code": "pear", "grant_type": "authorization_code"}),
        multipart("b0", ('name="grant_type"', b"authorization_code"), ('name="code"', b"pear")),
        request("/cb?state=xyz&code=pear-5512"),
        request("/cb?code=4%2F0AbpearQ7zLm2Xc9Vb4"),
    ],
)
def test_an_oauth_code_is_hidden_in_a_request(sent):
    assert "pear" not in repr(new_redactor().request(sent))


def test_an_oauth_code_is_hidden_in_a_redirect_and_followed():
    answer = exchange(body="Got pear-5512", headers=[("Location", "/cb?code=pear-5512&a=1")])
    stored = new_redactor().exchange(answer)[0].response
    assert stored.headers[0][1] == "/cb?code=redacted-secret-00000001&a=1"
    assert stored.body == b"Got redacted-secret-00000001"


@pytest.mark.parametrize(
    "text",
    [
        *("/a?code=US&state=CA", "/a?code=404", "/a?code=4006381333931", "/a?code=SUMMER2025"),
        *("/a?code=invalid_request&state=1", "/a?country_code=de-1234-ab&state=1"),
        '{"code":"e40012-invalid","message":"no grant_type"}',
        '{"code":"card_declined","client_secret":null}',
        '{"token":"USDC"}',
    ],
)
def test_other_codes_stay(text):
    answer = exchange(body=text, headers=[("Location", text)])
    assert new_redactor().exchange(answer)[0].response == answer.response
