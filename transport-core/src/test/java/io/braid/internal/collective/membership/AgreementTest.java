package io.braid.internal.collective.membership;

import static io.braid.internal.collective.membership.SimulatedJob.SECOND;
import static org.assertj.core.api.Assertions.assertThat;

import io.braid.internal.collective.membership.Exclusion.Reason;
import io.braid.internal.collective.membership.SimulatedJob.Node;
import io.braid.testing.PlantedBug;
import io.braid.testing.Repeats;
import io.braid.testing.Slow;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AgreementTest {
    private static final int SEEDS = Integer.getInteger("membership.seeds", Repeats.of(1000));
    private static final long TIMEOUT_NS = 120 * SECOND;

    @Test
    void shouldNeverSplitAndAlwaysGoOnWhateverTheFaults() {
        Long only = Long.getLong("membership.seed");

        long successors = only == null ? MembershipScenario.run(0, SEEDS) : MembershipScenario.run(only, only + 1);

        assertThat(successors).isGreaterThanOrEqualTo(only == null ? SEEDS / 2 : 0);
    }

    /** The simulator is worth as much as the bugs that it can find. */
    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', textBlock = """
            taking any refusal for a death  | Contacts  | if (isInTouch(id, nowNs))               | if (true)              | has split
            letting either half go on       | View      | group.get(living.nextSetBit(0))         | true                   | has split
            forgetting an earlier vote      | Ballot    | vote.hasQuorum(reachable, contacts.dead) | true                   | has split
            counting the dead               | Contacts  | dead.set(id)                            | dead.clear(id)         | had the right
            leaving a cut route in the group | Ballot    | evicted.set(wins                        | evicted.clear(wins     | still waits
            waiting a second peer timeout   | Agreement | callingSinceNs >= ANSWER_NS) {          | callingSinceNs >= 2 * silenceNs) { | still waits
            """)
    @Slow
    void shouldCatchAPlantedBug(
            String bug, String type, String right, String wrong, String symptom, @TempDir Path planted)
            throws Exception {
        String output = new PlantedBug(type, right, wrong).failureOf(MembershipScenario.class, SEEDS, planted);

        assertThat(output).as(bug).contains("replay it with -Dmembership.seed=", symptom);
    }

    @Test
    void shouldLetOneSurvivorOfSixtyFourGoOnWithinSeconds() {
        SimulatedJob job = running(64, 0);

        job.nodes.subList(0, 63).forEach(job::kill);
        job.runFor(3 * SECOND);

        assertThat(job.nodes.get(63).agreement.view().size()).isOne();
    }

    @Test
    void shouldKeepARankThatWakesBeforeThePeerTimeoutWhileAnotherDies() {
        SimulatedJob job = running(7, 0);

        job.pause(job.nodes.get(3));
        job.kill(job.nodes.get(0));
        job.runFor(TIMEOUT_NS - 3 * SECOND);
        job.resume(job.nodes.get(3));
        job.runFor(3 * SECOND);

        assertThat(job.nodes.subList(1, 7))
                .allMatch(node -> node.agreement.view().size() == 6);
    }

    @Test
    void shouldNotFailAJobThatIsSuspendedAsAWhole() {
        SimulatedJob job = running(9, 0);

        job.nodes.forEach(job::pause);
        job.runFor(10 * TIMEOUT_NS);
        job.nodes.forEach(job::resume);
        job.runFor(2 * TIMEOUT_NS);

        assertThat(job.completesCollective(View.first(9))).isTrue();
    }

    @ParameterizedTest
    @CsvSource({"0, false", "3, false", "2, true"})
    void shouldLetAMinorityGoOnOnlyIfItHasTheLeastRanksThatTheUserAllows(int minRanks, boolean goesOn) {
        SimulatedJob job = running(5, minRanks);

        job.nodes.subList(0, 3).forEach(job::powerOff);
        job.runFor(TIMEOUT_NS + 5 * SECOND);

        for (Node node : job.nodes.subList(3, 5)) {
            Exclusion exclusion = node.agreement.exclusion();
            assertThat(node.agreement.view().size()).isEqualTo(goesOn ? 2 : 5);
            assertThat(exclusion == null ? null : exclusion.reason()).isEqualTo(goesOn ? null : Reason.NO_QUORUM);
        }
    }

    @Test
    void shouldLeaveOutOnlyTheRankThatHasLostSeveralRoutes() {
        SimulatedJob job = running(6, 0);

        List.of(1, 2).forEach(other -> job.cut(other, 0));
        job.runFor(TIMEOUT_NS + 6 * SECOND);

        assertThat(job.nodes.subList(1, 6))
                .allMatch(node -> node.isInJob() && node.agreement.view().size() == 5);
    }

    /** A bound that is too low would let a rank trust a beat that has not come from everybody. */
    @Test
    void shouldReachEveryMemberWithinTheDiameter() {
        for (int size = 1; size <= 300; size++) {
            View view = View.first(size);
            BitSet reached = BitSet.valueOf(new long[] {1});
            for (int step = 0; step < view.diameter(); step++) {
                for (int id : reached.stream().toArray()) {
                    for (int neighbour : view.neighboursOf(id)) {
                        reached.set(neighbour);
                    }
                }
            }
            assertThat(reached).isEqualTo(view.members());
        }
    }

    private static SimulatedJob running(int size, int minRanks) {
        SimulatedJob job = new SimulatedJob(new Random(size), size, TIMEOUT_NS, minRanks);
        job.runFor(10 * SECOND);
        return job;
    }
}
