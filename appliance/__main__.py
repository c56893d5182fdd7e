import signal
import sys
import traceback


def main() -> None:
    # Loading takes a moment and leaves nothing to tidy, so Ctrl-C may simply end it, with no traceback.
    handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        from appliance.cli.main import build_app, run

        app = build_app(*sys.argv[1:2])
        signal.signal(signal.SIGINT, handler)
        run(app)
    except Exception:  # Python would exit with 1, which means "not bona fide"
        try:
            traceback.print_exc()
        finally:
            sys.exit(2)


if __name__ == "__main__":
    main()
