"""--help, with the everyday settings first and the rest by subject."""

import click

EVERYDAY = "Everyday settings"
_FEW = 12  # So many settings need no headings.
# A flag, or the start of several. Any other is an everyday one, and so is one that is required.
SUBJECTS = {
    "Reading fields": "categorical time date-order weight scale",
    "Late labels": "labels label- event-time unlabelled-is",
    "Tuning": "budget promise-slack max- readout trees window kernel gamma alpha",
    "The file's format": "format encoding delimiter decimal header-line no-header",
    "Topics and state": "models start-from on-data-loss commit-interval dead-letter-topic keep-checkpoints",
    "Message formats": "envelope schema-registry",
    "Logging in to the brokers": "security-protocol sasl- oauth- tls- kafka-option",
    "Logs and help": "log- help",
}


def subject_of(option: click.Option) -> str:
    name = max(option.opts, key=len).removeprefix("--")
    subjects = (subject for subject, starts in SUBJECTS.items() if name.startswith(tuple(starts.split())))
    return EVERYDAY if option.required else next(subjects, EVERYDAY)


class Command(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = [each for each in self.get_params(ctx) if isinstance(each, click.Option)]
        if len(options) <= _FEW:
            return super().format_options(ctx, formatter)
        for subject in (EVERYDAY, *SUBJECTS):
            records = (option.get_help_record(ctx) for option in options if subject_of(option) == subject)
            if rows := list(filter(None, records)):
                with formatter.section(subject):
                    formatter.write_dl(rows)
