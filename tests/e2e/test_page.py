"""The web page, in real Chromium. Each class runs one file of page/ against a collector of its own."""

import shutil
import subprocess
from pathlib import Path

from harness import BUILD, PATIENCE, REPOSITORY, FleetTest, KernwireTest
from readers import require

PLAYWRIGHT = REPOSITORY / ".deps/node/node_modules/playwright-core"


class InBrowser:
    def browse(self, script: str, **variables: object) -> None:
        require(shutil.which("node") and shutil.which("chromium") and PLAYWRIGHT.is_dir(),
                "Chromium, Node.js and Playwright")
        done = subprocess.run(
            ["node", Path(__file__).resolve().parent / "page" / script], cwd=self.folder,
            env=self.environment({"KERNWIRE_BUILD_DIR": BUILD, **variables}),
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8", errors="replace",
            timeout=4 * PATIENCE)
        self.assertEqual(done.returncode, 0, done.stdout)


class PageReports(InBrowser, KernwireTest):
    def test_sessions_overview_compare_and_sql_of_real_traces(self):
        self.browse("reports.mjs", CORPUS=self.corpus())


class PageFindings(InBrowser, KernwireTest):
    def test_the_findings_of_every_real_trace(self):
        self.browse("findings.mjs", CORPUS=self.corpus())


class PageFigures(InBrowser, KernwireTest):
    def test_columns_units_and_rounding(self):
        self.browse("figures.mjs", CORPUS=self.corpus())


class PageLongTables(InBrowser, KernwireTest):
    def test_sorting_progress_and_tables_that_grow(self):
        self.browse("long_tables.mjs")


class PageCompareAndSql(InBrowser, KernwireTest):
    def test_changes_the_reference_and_errors(self):
        self.browse("compare_and_sql.mjs")


class PageTimeline(InBrowser, KernwireTest):
    def test_timeline_of_real_traces(self):
        self.browse("timeline.mjs", CORPUS=self.corpus())


class PageDetails(InBrowser, KernwireTest):
    def test_an_events_columns_and_other_ranks(self):
        self.browse("details.mjs", CORPUS=self.corpus())


class PageStacks(InBrowser, KernwireTest):
    def test_flame_graphs_and_an_events_stack(self):
        self.browse("stacks.mjs", CORPUS=self.corpus())


class PageLinks(InBrowser, KernwireTest):
    def test_a_link_leads_to_its_own_event(self):
        self.browse("links.mjs")


class PagePlaces(InBrowser, KernwireTest):
    def test_copied_links_jumps_and_the_panel(self):
        self.browse("places.mjs")


class PageSearch(InBrowser, KernwireTest):
    def test_finding_events_by_name(self):
        self.browse("search.mjs")


class PageLiveTimeline(InBrowser, KernwireTest):
    def test_a_killed_rank_and_follow(self):
        self.browse("live_timeline.mjs")


class PageExtremes(InBrowser, KernwireTest):
    def test_hostile_names_long_sessions_and_failures(self):
        self.browse("extremes.mjs")


class PageAccess(InBrowser, KernwireTest):
    def test_port_forwards_other_sites_and_the_heartbeat(self):
        self.browse("access.mjs")


class PageHistory(InBrowser, KernwireTest):
    def test_back_forward_and_reload_keep_the_place(self):
        self.browse("history.mjs")


class InSharedBrowser(InBrowser):
    def browse_shared(self, script: str) -> None:
        self.server.terminate()
        self.server.wait()
        self.start_server("--http", "127.0.0.1:0")
        self.browse(script, ADMIN_TOKEN=self.admin_token.strip())


class PageFit(InSharedBrowser, FleetTest):
    def test_small_screens_long_tags_and_what_a_reader_is_offered(self):
        self.browse_shared("fit.mjs")


class PageShared(InSharedBrowser, FleetTest):
    def test_tokens_private_imports_and_a_proxy(self):
        self.browse_shared("shared.mjs")

    def test_two_tabs_and_two_users(self):
        self.browse_shared("tabs.mjs")


class PageLive(InBrowser, KernwireTest):
    def test_a_running_session(self):
        self.browse("live.mjs")


class PageRecovery(InSharedBrowser, FleetTest):
    def test_live_pages_after_an_interruption_a_cut_a_502_and_a_removal(self):
        self.browse_shared("recovery.mjs")


class PageSteady(InBrowser, KernwireTest):
    def test_live_pages_keep_clicks_focus_and_scroll(self):
        self.browse("steady.mjs")


class PageGrowing(InBrowser, KernwireTest):
    def test_searches_sorts_and_comparisons_follow_a_run(self):
        self.browse("growing.mjs")


class PageLimits(InBrowser, KernwireTest):
    def test_counters_roofline_occupancy_and_health(self):
        self.browse("limits.mjs")
