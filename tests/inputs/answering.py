"""Following the advice in an error, as a user would."""

import re
import tomllib

from sweep.core.errors import UserError


def offered_keys(error):
    """Return each `key = value` in a message, as a dict, in the order given."""
    return [tomllib.loads(text) for text in re.findall(r"`(\w+ = [^`]+)`", str(error))]


def load_answering(load, truth, **spec):
    """Return what `load` gives once each question is answered, and the messages that asked.

    An answer is the first key that the message offers and that agrees with `truth`, which has what
    the user knows about the file. A message that offers no such key is raised.
    """
    messages = []
    while True:
        try:
            return load(**spec), messages
        except UserError as error:
            answers = [
                offer
                for offer in offered_keys(error)
                if offer.items() <= truth.items() and not offer.keys() <= spec.keys()
            ]
            if not answers:
                raise
            spec |= answers[0]
            messages.append(str(error))
