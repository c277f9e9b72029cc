"""Synthetic calls and runs."""

from datetime import datetime

from tokentax.prices import load_prices, make_bill
from tokentax.table.records import Call, Run, Usage

BOOK = load_prices()


def at(text):
    return datetime.fromisoformat(f"{text}+00:00").timestamp()


def call(model, prompt=0, output=0, read=0, write=0, long=0, when="2026-11-02T12:00", **fields):
    usage = Usage(prompt, output, read, write, long)
    return Call("log", 1, model=model, usage=usage, time=at(when) if when else None, **fields)


def run(*calls, id="run", **fields):
    return Run(id, "test", "log", calls=list(calls), **fields)


def billed(*calls, book=BOOK, model=None):
    return make_bill([run(*calls)], book, model)


def cost(one, book=BOOK):
    return billed(one, book=book).costs.get(one)


def calls_in(bill):
    return bill.runs[0].calls


def overlay(folder, text):
    path = folder / "prices.yaml"
    path.write_text(text)
    return load_prices(path)
