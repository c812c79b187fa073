"""`python -m confcal` is the `confcal` program."""

from confcal.cli import main

if __name__ == "__main__":
    main()
