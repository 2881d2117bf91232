import "./styles/base.css";
import "./styles/widgets.css";
import "./styles/table.css";
import "./styles/shell.css";
import "./styles/overview.css";
import "./styles/counters.css";
import "./styles/timeline.css";
import "./styles/compare.css";
import "./styles/sql.css";
import "./styles/stacks.css";
import { showShell } from "./shell/shell";
import { signIn } from "./shell/sign_in";
import { startTheme } from "./theme";
import { failure } from "./widgets/states";

async function main(): Promise<void> {
  startTheme();
  const root = document.body.appendChild(document.createElement("div"));
  root.className = "root";
  const identity = await signIn(root);
  startTheme();
  showShell(root, identity);
}

// As when the browser is set to refuse a site's storage.
main().catch((error) => document.body.append(failure(error)));
