"""sip-ros compile"""

import click

from sip_ros.cli.output import say
from sip_ros.progress import progress_bar


@click.command()
def command() -> None:
    """Compile the kernels for this processor now, instead of on first use."""
    from sip_ros.kernels.ahead import compile_all

    with progress_bar() as bar:
        bar("Compiling kernels", 0.0)
        compile_all()
    say("The kernels are compiled for this processor.")
