"""Words that programmers use for one another, whatever their language or field."""

from collections import defaultdict
from functools import cache

from nearfar.ranking.words import stem_words

SAME_WORD = 0.7
SIMILAR_WORD = 0.4

# Abbreviations, other spellings, and forms that the stemmer does not bring together.
_SAME = """
    addr address, alloc allocate, app application, arg argument, arr array, async asynchronous, attr attribute,
    auth authenticate authorize, behavior behaviour, bg background, bool boolean, buf buffer, calc calculate,
    cancel cancellation, cb callback, cert certificate, cfg conf config configure, char character, child children,
    cmd command, cmp compare comparison, col column, color colour, compose composition, concat concatenate,
    cond condition, conn connect, conv convert conversion, cred credential, crypto cryptography, ctl ctrl control,
    ctx context, db database, decl declare, def define definition, del delete, dep dependency,
    desc describe description, dest dst destination, dev development, dict dictionary, diff difference,
    dir directory folder, doc document, elem element, env environment, err error, eval evaluate, evt event,
    exc exception, exec execute, expand expansion, expire expiry, expr expression, ext extension extend, fd descriptor,
    fmt format, fn func function, fs filesystem, gen generate, hdr header, hex hexadecimal, id identifier,
    idx index indices, img image, impl implement, info information, init initialize initialise, int integer,
    iter iterate, lang language, len length, lib library, max maximum, mem memory, mgr manager, min minimum,
    msg message, nav navigate, net network, ns namespace, num number, obj object, op operation, opt option,
    param parameter, perf performance, perm permission, pkg package, pkt packet, pos position, prev previous,
    proc process, prop property, proto protocol, ptr pointer, pw pwd passwd password, rand random, recv receive,
    ref reference, regex regexp, register registry registration, repo repository, req request, res resp response,
    resolve resolution, rev revision, sched schedule, sem semaphore, seq sequence, serialize serialise, sig signal,
    sig signature, sock socket, spec specification, src source, srv server, stat statistics, std standard,
    stmt statement, str string, subscribe subscription, svc service, sym symbol, sync synchronous synchronize,
    sys system, term terminal tty, tmp temp temporary, tmpl template, tx txn transaction, util utility helper,
    val value, var variable, vec vector, ver version, verify verification, win window, ws websocket,
    analyze analyse analysis, build built, send sent, write written, bind bound, throw thrown, catch caught
"""
_SIMILAR = """
    error exception failure, delete remove, create build make new, start begin launch startup,
    stop shutdown close terminate, setting config configuration option, serialize encode marshal,
    deserialize decode unmarshal, validate verify check, run execute invoke, fetch download, find search lookup,
    send write emit, read load, store save persist, cancel abort, reply response, print output display,
    tokenize lexer scanner, walk traverse visit, lock mutex, cleanup dispose release free, copy clone duplicate,
    merge combine, sort order, update refresh, retry backoff, timeout deadline, expire ttl, callback hook listener,
    notify publish broadcast, wait await, concurrent parallel, render draw, convert transform cast,
    escape quote sanitize, compress gzip deflate, encrypt cipher crypto, hash digest checksum, tls ssl, url uri,
    throttle limit, plugin extension, argument parameter, flag option switch, attribute property field, dictionary map,
    list array, task job, metric telemetry statistics, login authenticate, permission authorize acl, pattern regex,
    replace substitute, date time, dns resolver, diagnostic warning, insert add, mock stub fake, entry main,
    watch monitor observe, delay sleep
"""


@cache
def related_stems() -> dict[str, dict[str, float]]:
    """For a stem, the others that may stand for it, and what each counts for."""
    related: dict[str, dict[str, float]] = defaultdict(dict)
    for groups, weight in ((_SIMILAR, SIMILAR_WORD), (_SAME, SAME_WORD)):
        for group in groups.split(","):
            stems = stem_words(group.split())
            for stem in stems:
                related[stem].update(dict.fromkeys(stems, weight))
    return dict(related)
