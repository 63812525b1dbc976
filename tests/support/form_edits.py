"""Random edits of the builder, and a fresh builder that is filled in from what another one shows.

Both know only what a person sees: labels, values and buttons. They act from inside the page, which is far quicker
than a round trip for each control.
"""

# By path: good texts and bad ones. Every field is also cleared.
TEXTS = {
    "/name": ["one", "two"],
    "/origin": ["clinic", "stage"],
    "/target": ["amount", "died"],
    "/exclude": ["x0", "x1, x2"],
    "/outer": ["repeats = 2", "kind = kfold"],
    "/inner": ["folds = 2"],
    "/metrics": ["f1, accuracy"],
    "/grid": ["default", "C = 1, 2.0", "C = 0,1"],
    "/search/ranges": ["C = 1 to 9 log"],
    "/params": ["random_state = 1"],
    "/threshold/metric": ["f1"],
    "/outer/test_fraction": ["25%"],
    "/*": ['{"reuse": false}', '{"threshold": {"folds": 3}}'],
}

_HELPERS = """
const form = document.getElementById("builder");
const isSeen = (element) => !element.closest("[hidden]");
const seen = (selector) => [...form.querySelectorAll(`fieldset :is(${selector})`)].filter(isSeen);
const isBox = (control) => ["checkbox", "radio"].includes(control.type);
function set(control, value) {
    if (isBox(control)) return control.checked === value || control.click();
    control.value = value;
    control.dispatchEvent(new Event("input", { bubbles: true }));
}
// The datasets on offer and the unticked further scores differ with the page's address and the service's last answer.
const settings = () => seen("input, select").filter((control) => !["dataset", "further"].includes(control.name));
const labelOf = (control) => [control.closest("[data-prefix]")?.dataset.prefix, control.dataset.path, control.type,
    control.name === "preset" ? control.value : ""].join(" ");
const valueOf = (control) => (isBox(control) ? control.checked : control.value);
async function untilMethodsAreListed() {
    while (!form.querySelector("[name=preset]:not([value='']):checked, .method") && window.awaitsMethods) {
        await new Promise((resolve) => setTimeout(resolve, 10));
    }
    window.awaitsMethods = false;
}
"""


def _run(page, body, argument=None):
    return page.evaluate(f"async (given) => {{ {_HELPERS} {body} }}", argument)


def visible_values(page):
    return _run(
        page,
        """return {
            datasets: seen(".entry h3").map((heading) => heading.textContent),
            ticked: seen("[name=dataset]:checked").map((box) => box.value).sort(),
            methods: seen(".method").length,
            further: seen("[name=further]:checked").map((box) => box.value),
            settings: Object.fromEntries(settings().map((control) => [labelOf(control), valueOf(control)])),
        };""",
    )


def contradictions(shown, spec):
    """The fields that are blank though the spec has a value there, or filled in though it has none."""
    wrong = []
    for label, text in shown["settings"].items():
        prefix, path, control, _ = label.split(" ")
        if control in ("checkbox", "radio") or path in ("/*", "/metrics/0"):
            continue
        value = spec
        for key in (prefix + path).split("/")[1:]:
            value = value[int(key)] if isinstance(value, list) else (value or {}).get(key)
        if (value is None) != (text == ""):
            wrong.append(label)
    return wrong


def random_edit(page, chance, datasets):
    """Mostly of what holds a value, since that is where something can be left behind."""
    sort = chance.choice(["filled", "filled", "filled", "choice", "box", "box", "button", "any"])
    _run(
        page,
        """const pick = (items) => items[Math.floor(given.draws.pop() * items.length)];
        const fields = settings().filter((control) => !isBox(control));
        const boxes = seen(given.datasets.map((id) => `[value=${id}]`).join());
        boxes.sort((one, other) => given.datasets.indexOf(one.value) - given.datasets.indexOf(other.value));
        const control = pick({
            filled: fields.filter((each) => each.value !== ""),
            choice: fields.filter((each) => each.options),
            box: [...boxes, ...seen("[name=preset], [data-kind=null], [name=further][value=f1]")],
            button: seen("button"),
            any: fields,
        }[given.sort]) ?? pick(fields);
        if (isBox(control) || control.type === "button") {
            window.awaitsMethods = control.id === "add" || (control.name === "preset" && !control.checked);
            control.click();
            await untilMethodsAreListed();
        } else if (control.options) {
            const values = [...control.options].map((option) => option.value);
            set(control, pick(values[0] === "" ? pick([[""], values, values]) : values));
        } else {
            set(control, pick(["", ...(given.texts[control.dataset.path] ?? ["3"])]));
        }""",
        {"sort": sort, "draws": [chance.random() for _ in range(4)], "datasets": datasets, "texts": TEXTS},
    )


def fill_in(page, shown):
    """Empties a builder, and sets each control that it shows, from top to bottom."""
    _run(
        page,
        """set(form.querySelector("#json"), "{}");
        for (let count = 0; count < given.methods; count++) {
            form.querySelector("#add").click();
            await new Promise((resolve) => setTimeout(resolve));
        }
        for (const name of given.datasets) {
            form.querySelector(`[aria-label="About ${name}"]`).closest("label").querySelector("input").click();
        }
        for (const name of given.further) form.querySelector(`[name=further][value=${name}]`).click();
        // Setting one control may show another, or propose a text for it.
        for (let round = 0; round < 3; round++) {
            for (const control of settings()) {
                const value = given.settings[labelOf(control)];
                const isWanted = value !== undefined && value !== valueOf(control);
                if (isWanted && !(control.type === "radio" && !value)) set(control, value);
            }
        }""",
        shown,
    )
