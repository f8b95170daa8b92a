"""For each line of input, sends the requests that it lists, and prints what it makes of them."""

import datetime
import http.client
import json
import sys
import time
import uuid

connection = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))


def send(call, values):
    def filled(text):
        for name, value in values.items():
            text = text.replace(f"<{name}>", value)
        return text

    query = "&".join(f"{name}={value}" for name, value in call["query"].items())
    target = filled("/" + "/".join(call["path"]) + (f"?{query}" if query else ""))
    body = call["body"] and filled(json.dumps(call["body"]))
    headers = {name: filled(value) for name, value in call["headers"].items()}
    connection.request(call["method"], target, body or None, headers)
    response = connection.getresponse()
    text = response.read().decode()
    # What comes back of this run's id is checked, and not passed on.
    return [response.status, text.replace(values["id"], "<id>")]


for line in sys.stdin:
    calls = json.loads(line)
    values = {
        "id": str(uuid.uuid4()),
        "now": datetime.datetime.now(datetime.UTC).isoformat().replace("+00:00", "Z"),
        "today": str(datetime.date.today()),
        "hour ago": str(int(time.time()) - 3600),
        "two hours ago": str(int(time.time()) - 7200),
    }
    answers = [(send(call, values), call["is_shown"]) for call in calls]
    print(json.dumps([answer for answer, is_shown in answers if is_shown]), flush=True)
