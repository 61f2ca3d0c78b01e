"""The `kbert` command. Each subcommand imports what it needs when it runs, so that the others start at once."""

from typing import Any

import click

from annotations.errors import UserError
from kbert_core.cli import app, data, training, vocab


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except UserError as error:
            raise click.ClickException(str(error)) from None
        except click.UsageError as error:
            raise click.UsageError(error.format_message()) from None
        except OSError as error:
            if error.strerror is None:
                raise
            raise click.ClickException(
                f"{error.strerror}: {error.filename or 'a file could not be written'}"
            ) from None


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="kbert-studio")
def main() -> None:
    """KBERT Studio turns clinical free text into data. Try `kbert demo`."""


for command in (app.serve, data.import_, vocab.vocab, vocab.tokenize):
    main.add_command(command)
for command in (app.demo, training.train, training.pretrain, training.resume):
    main.add_command(command)
