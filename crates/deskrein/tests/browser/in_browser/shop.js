// An order form whose every field is controlled: it holds only what React has heard of.

const { createElement: h, useState } = require("react");
const { createRoot } = require("react-dom/client");

function Order() {
  const [order, setOrder] = useState({ name: "", day: "", size: "s", note: "", gift: false });
  const [answer, setAnswer] = useState("");
  const field = (label, tag, name, props, ...children) => {
    const key = props.type === "checkbox" ? "checked" : "value";
    const onChange = (event) => setOrder({ ...order, [name]: event.target[key] });
    return h("label", null, label, h(tag, { ...props, [key]: order[name], onChange }, ...children));
  };
  const onSubmit = async (event) => {
    event.preventDefault();
    const response = await fetch("/order", { method: "POST", body: JSON.stringify(order) });
    setAnswer(await response.text());
  };
  if (answer) return h("p", { role: "status" }, answer);
  const sizes = [h("option", { value: "s" }, "Small"), h("option", { value: "l" }, "Large")];
  return h(
    "form",
    { onSubmit },
    field("Name", "input", "name", {}),
    field("Day", "input", "day", { type: "date" }),
    field("Size", "select", "size", {}, ...sizes),
    field("Note", "textarea", "note", {}),
    field("Gift wrap", "input", "gift", { type: "checkbox" }),
    h("button", { disabled: !order.name || !order.day }, "Order"),
  );
}

createRoot(document.getElementById("root")).render(h(Order));
