import json
import sys

for line in sys.stdin:
    message = json.loads(line)
    if message["type"] == "hello":
        print(json.dumps({"ready": message["protocol"] == 1}), flush=True)
    elif message["type"] == "act":
        name = "bet" if message["view"]["card"] else "pass"
        action = message["legal_actions"][message["action_names"].index(name)]
        print(json.dumps({"action": action}), flush=True)
