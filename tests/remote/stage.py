"""A stage in Python, with the flags and the output of tools/c_client/example.c."""

import getopt
import sys
import time

from appliance import Client
from appliance.errors import IrispadError, WorkerUnavailableError


def match_eyes(client):
    for eye in client:
        iris, decision = eye.boundaries.iris, eye.decision
        age, total = time.monotonic() - decision.sent_at, eye.image[~eye.mask].sum()
        print(
            f"frame={decision.sequence} age={age:.3f} iris={iris.x:.1f},{iris.y:.1f},{iris.r:.1f} "
            f"sum={total} source={decision.source}",
            flush=True,
        )


def show_prompts(client):
    for each in client.decisions():
        print(
            f"light={'on' if each.light else 'off'} prompt={each.prompt.code if each.prompt else ''}",
            flush=True,
        )


def main():
    pairs, key = getopt.getopt(sys.argv[1:], "s:g:m:w:rp")
    flags = dict(pairs)
    client = Client(
        key=key[0] if key else None,
        source=flags.get("-s"),
        group=flags.get("-g"),
        max_age=float(flags.get("-m", 0.25)),
        patience=float(flags.get("-w", 5)),
        allow_replay="-r" in flags,
    )
    while True:
        try:
            (show_prompts if "-p" in flags else match_eyes)(client)
        except WorkerUnavailableError as error:
            print(error, file=sys.stderr, flush=True)


if __name__ == "__main__":
    try:
        main()
    except IrispadError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
