"""A lone collector's tests, with the CLI and each agent on different collectors of a pool."""

import test_access
import test_endings
import test_large_sessions
import test_live_hangs
import test_together
import test_windows
from pool import PoolTest


class PooledEndings(test_endings.Endings, PoolTest):
    pass


class PooledLiveHangs(test_live_hangs.LiveHangs, PoolTest):
    pass


class PooledSummaries(test_large_sessions.Summaries, PoolTest):
    collectors = "a"
    store_folder = "data/pool"

    def collector_process(self):
        return self.servers["a"]


class PooledWindows(test_windows.Windows, PoolTest):
    pass


class PooledAgents(test_together.SeveralAgents, PoolTest):
    pass


class PooledUsers(test_access.Users, PoolTest):
    # These restart the one collector.
    test_one_user_cannot_take_every_call_or_query = None
    test_the_audit_log_outlives_sessions_and_holds_no_secret = None
