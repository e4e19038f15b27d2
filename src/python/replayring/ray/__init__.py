"""Tables for actors on other nodes of a Ray cluster, which the program has joined with ray.init().

    actor's node:   writers -> local tables -> relay ==parcels==> receiver -> the table
                    latest() <- a mirror    <- relay <=parcels=== sender   <- the table

A share has one hub beside its table, and one relay on each other node that uses it. The hub belongs
to the sharing process. A relay belongs to nobody, so that it outlives the actor that started it,
and ends itself once the hub has gone. Its receiver and senders belong to it, and die with it.

None of them keeps anything that must survive a kill. That is all in the tables and their names.
"""

from .._extras import needed as _needed

with _needed("ray"):
    from ._shared import Shared, share

__all__ = ["Shared", "share"]
