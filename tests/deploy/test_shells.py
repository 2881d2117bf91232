"""The packages' completions, as zsh and fish find and run them. test_manuals.py has bash's."""

from completion_cases import CASES
from systems import SystemTest

# zsh completes only on a terminal. This notes each match, and leaves once the completion is over.
ZSHRC = r"""
autoload -U compinit && compinit -u
compadd() {
  local -a matches
  if [[ " ${@[1,(i)(-|--)]} " != *" -"[OAD]" "* ]]; then
    builtin compadd -O matches "$@"
    print -l -- $matches >>/tmp/offers
  fi
  builtin compadd "$@"
}
comppostfuncs=(exit)
PS1=ready
"""
TYPE_IN_ZSH = r"""
zmodload zsh/zpty
: >/tmp/offers
zpty shell zsh -i
zpty -r shell screen '*ready*'
zpty -w -n shell "$1"$'\t'
zpty -r shell >/dev/null
cat /tmp/offers
"""


class Shells(SystemTest):
    def setUp(self):
        self.system = self.start("new")
        self.system.install("kernwire", "kernwire-agent-core")
        self.system.run("mkdir traces; touch trace.json")

    def assert_offers(self, script):
        for line, expected in CASES.items():
            with self.subTest(line):
                offers = self.system.run(script, line).split()
                self.assertEqual(sorted({offer.rstrip("/").split("=")[-1] for offer in offers}), expected)

    def test_fish(self):
        # fish adds matches in the middle of a word where it has none at the start.
        self.assert_offers("""fish -c 'complete -C $argv[1]' "$1" | cut -f1 | grep -e "^${1##* }" || :""")

    def test_zsh(self):
        self.system.write("/root/.zshrc", ZSHRC)
        self.system.write("/root/type.zsh", TYPE_IN_ZSH)
        self.assert_offers('timeout 30 zsh -f /root/type.zsh "$1"')

    def test_bash_and_man_find_their_files(self):
        self.system.run("""set +eu; source /usr/share/bash-completion/bash_completion
                           __load_completion kernwire && complete -p kernwire""")
        self.assertIn("--capture-range", self.system.run("man kernwire run"))
