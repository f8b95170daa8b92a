"""Path segments that are so easy to guess that a label does not hide them."""

import re
from functools import cache

SMALL_NUMBERS = 10_000

_NOUNS = """
    access account action activity address admin agent alert alias analytic annotation answer api
    app application approval archive article asset assignee attachment audio audit auth author
    authorization balance base batch billing blob block board book booking bot branch bucket build
    calendar call campaign card cart catalog category certificate change channel charge chat check
    checkout child city client cluster code collaborator collection column comment commit company
    completion component config configuration connection contact container content conversation
    country coupon credential customer dashboard database dataset datasource deal deployment
    detail device diff directory doc document domain download draft drive email embedding emoji
    endpoint entity entry environment error event export feature feed field file filter folder
    follower forecast fork form function gist graph group history hook host image import incident
    index installation instance integration inventory invitation invite invoice issue item job key
    label language lead library link list location log mail map media meeting member membership
    merchant message metric milestone model module monitor movie name namespace network node note
    notification object operation option order org organization owner package page password payment
    payout people permission pet photo pipeline place plan playlist pod point policy post price
    product profile project property pull query question queue quote rate reaction record ref refund
    region release reply repo report repository request reservation resource response result review
    role room route row rule run schedule schema search secret series server service session setting
    sheet site snapshot source space spreadsheet sprint stat state station status storage store
    story stream subscription summary table tag target task team template tenant thread ticket
    todo token tool topic track transaction transfer tree type upload usage user value variable
    vault version video view volume watch webhook wiki workflow workspace zone
"""
_OTHER_WORDS = """
    .well-known access_token add all api-keys api_keys apikeys authorize beta bulk callback cancel
    children close compare confirm convert copy count create current daily data default delete echo
    edit execute fetch find get git graphql health healthz hourly info json jsonrpc latest login
    logout lookup main master mcp me merge meta metadata move new now oauth oauth2 open ping private
    public put query_range raw read readme refresh register remove rest revoke rpc self send set
    start stop sync test today update validate verify weather whoami write xmlrpc
    1.0 1.1 2.0 2.5 3.0 v1.0 v2.0 v1alpha v1alpha1 v1beta v1beta1 v1beta2
"""


@cache
def route_words() -> frozenset[str]:
    nouns, versions = _NOUNS.split(), [f"v{number}" for number in range(100)]
    return frozenset([*nouns, *map(plural_of, nouns), *_OTHER_WORDS.split(), *versions])


def is_easy_to_guess(segment: str) -> bool:
    is_small_number = segment.isdecimal() and len(segment) < len(str(SMALL_NUMBERS))
    return is_small_number or segment in route_words()


def plural_of(noun: str) -> str:
    if noun.endswith(("s", "x", "ch", "sh")):
        return noun + "es"
    return re.sub(r"(?<=[^aeiou])y$", "ie", noun) + "s"
