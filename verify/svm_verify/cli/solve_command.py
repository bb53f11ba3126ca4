import click


@click.command()
def solve() -> None:
    raise NotImplementedError
