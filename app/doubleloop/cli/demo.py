"""The main job from end to end, over HTTP."""

import click

from doubleloop import demo
from doubleloop.cli.connection import open_client
from doubleloop.cli.local_service import local_service
from doubleloop.cli.printing import show, show_verdict


def run_demo() -> None:
    """Run the demonstration on a private service, save boxplot.png here, and print its tables and its answer."""
    with local_service() as url, open_client(url, None) as client:
        click.echo(f"Started the service at {url}.")
        for name, frame in demo.frames():
            client.upload(frame, name, target=demo.TARGET)
        experiment = client.submit(demo.SPEC).wait()
        show("Test accuracy by split", experiment.scores(wide=True))
        show("Chosen hyperparameters by split", experiment.best_params(wide=True))
        inner = experiment.cv_scores(wide=True, dataset="wine", split=0)
        show("Inner accuracy by fold and candidate (wine, split 0)", inner)
        experiment.plot().save("boxplot.png")
        click.echo("\nSaved boxplot.png.")
        show_verdict(experiment)
