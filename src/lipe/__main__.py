"""The entry point of `lipe` and `python -m lipe`. It imports nothing before it can handle Ctrl-C."""


def main() -> int:
    """Run the command line as a process, and return its exit status."""
    try:
        from lipe.cli.signals import exit_on_stop_signals

        exit_on_stop_signals()
    except KeyboardInterrupt:
        from lipe.cli.signals import exit_immediately

        exit_immediately()
    from lipe.cli.main import main as run_command

    return run_command()


if __name__ == "__main__":
    raise SystemExit(main())
