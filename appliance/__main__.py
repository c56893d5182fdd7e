import signal


def main() -> None:
    # Loading takes a moment and leaves nothing to tidy, so Ctrl-C may simply end it, with no traceback.
    handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
    from appliance.cli import main as command

    signal.signal(signal.SIGINT, handler)
    command.main()


if __name__ == "__main__":
    main()
