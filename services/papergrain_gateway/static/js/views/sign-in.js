import { signIn } from "../api/http.js";
import { stored } from "../api/session.js";
import { reload } from "../navigation.js";
import { field, form, input } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { failure, note } from "../ui/states.js";

export function signInView(refusal) {
  const key = input("key", "", { type: "password", required: true, "data-focus": true, pattern: "[ -~]+" });
  return form(
    { class: "card stack narrow" },
    (values) => signIn({ key: values.key?.trim() }).then(reload),
    h("h1", "Sign in"),
    refusal ? failure(refusal) : stored() && note("info", "Your session has ended. Sign in to go on where you were."),
    h(
      "p",
      "Open the link that ",
      h("code", "papergrain up"),
      " printed, or get a new one from ",
      h("code", "papergrain login"),
      ".",
    ),
    field("Or enter an API key", key, "The key is not stored. This browser stays signed in for 12 hours."),
    h("div.actions", h("button.primary", "Sign in")),
  );
}
