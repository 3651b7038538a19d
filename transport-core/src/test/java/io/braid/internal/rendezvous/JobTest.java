package io.braid.internal.rendezvous;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.braid.UsageException;
import io.braid.internal.config.Config;
import io.braid.internal.config.syntax.HostPort;
import io.braid.testing.CapturedLog;
import io.braid.testing.Variables;
import java.io.IOException;
import java.net.InetAddress;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class JobTest {
    private static final String SLURM = "SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2 SLURM_NTASKS=8 SLURM_JOB_ID=77 ";
    private static final String SECRET = "BRAID_JOB_SECRET=sesame ";
    private static final String TLS = "BRAID_TLS_CA=ca.crt ";

    @Test
    void shouldPreferTheInnermostLauncher() {
        Job torch = job(SLURM + SECRET + "RANK=5 WORLD_SIZE=16 MASTER_ADDR=node1 MASTER_PORT=29500");
        assertThat(torch.rank()).isEqualTo(5);
        assertThat(torch.address().first()).isEqualTo(new HostPort("node1", 29_501));
        assertThat(job("BRAID_RANK=0 BRAID_WORLD_SIZE=3 RANK=5 WORLD_SIZE=16").size())
                .isEqualTo(3);
        assertThat(job(SLURM).size()).isEqualTo(2);
    }

    @Test
    void shouldKeepStepsOfOneSlurmJobApart() {
        Job first = job(SLURM + TLS + "SLURM_STEP_NODELIST=n[3-4] SLURM_STEP_ID=0");
        Job second = job(SLURM + TLS + "SLURM_STEP_NODELIST=n[3-4] SLURM_STEP_ID=1");
        assertThat(first.address().first().host()).isEqualTo("n3");
        assertThat(first.address().first().port())
                .isNotEqualTo(second.address().first().port());
        assertThat(first.address().jobSecret()).isNotEqualTo(second.address().jobSecret());
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            gpu7                            | gpu7
            a,b                             | a
            gpu[007-012,015],login          | gpu007
            rack[2-3]-gpu[07,09].example,n1 | rack2-gpu07.example
            """)
    void shouldFindTheFirstHostOfASlurmList(String list, String first) {
        assertThat(Job.firstHost(list)).isEqualTo(first);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            HOME=/                                                 | braid run -n N
            BRAID_RANK=1                                           | set both
            RANK=4 WORLD_SIZE=4                                    | RANK=4 does not fit WORLD_SIZE=4
            RANK=one WORLD_SIZE=4                                  | RANK=one is not allowed
            RANK=0 WORLD_SIZE=2 MASTER_ADDR=a MASTER_PORT=65535    | MASTER_PORT=65535
            RANK=0 WORLD_SIZE=2 BRAID_RENDEZVOUS=node1             | use host:port
            RANK=0 WORLD_SIZE=2 BRAID_RENDEZVOUS=::1:29400         | [address]:port
            RANK=0 WORLD_SIZE=2 BRAID_RENDEZVOUS=node1:70000       | 1 to 65535
            OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=2          | mpirun -x BRAID_RENDEZVOUS
            PMI_RANK=0 PMI_SIZE=2 MPI_LOCALNRANKS=1                | mpiexec -genv BRAID_RENDEZVOUS
            SLURM_PROCID=0 SLURM_NTASKS=2                          | with srun
            """)
    void shouldSayWhatIsWrongWithTheVariables(String variables, String words) {
        assertThatThrownBy(() -> job(variables).address())
                .isInstanceOf(UsageException.class)
                .hasMessageContaining(words);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            PMI_RANK=2 PMI_SIZE=4 MPI_LOCALNRANKS=4 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1          | 2 | 4
            PMI_RANK=1 PMI_SIZE=2 MPI_LOCALNRANKS=2 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=8          | 1 | 2
            OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=3 SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2    | 2 | 3
            OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=1 SLURM_PROCID=0 SLURM_NTASKS=8            | 0 | 1
            OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=6 PMI_RANK=1 PMI_SIZE=2 SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2 | 5 | 6
            RANK=1 WORLD_SIZE=2 TORCHELASTIC_RUN_ID=none SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=2     | 1 | 2
            RANK=1 WORLD_SIZE=2 TORCHELASTIC_RUN_ID=none SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=8     | 1 | 2
            RANK=7 WORLD_SIZE=8 OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2                      | 7 | 8
            RANK=1 WORLD_SIZE=2 PMI_RANK=1 PMI_SIZE=2                                              | 1 | 2
            """)
    void shouldAcceptOneLauncherInsideAnother(String variables, int rank, int size) {
        assertThat(job(variables)).extracting(Job::rank, Job::size).containsExactly(rank, size);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            RANK=0 WORLD_SIZE=1 OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=4                      | OMPI_COMM_WORLD_SIZE=4
            RANK=0 WORLD_SIZE=2 PMI_RANK=1 PMI_SIZE=2                                              | PMI_RANK=1
            RANK=0 WORLD_SIZE=2 SLURM_PROCID=3 SLURM_STEP_NUM_TASKS=4                              | SLURM_PROCID=3
            RANK=0 WORLD_SIZE=1 TORCHELASTIC_RUN_ID=7 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=4        | SLURM_STEP_NUM_TASKS=4
            OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=4 PMI_RANK=1 PMI_SIZE=2                    | PMI_SIZE=2
            SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1 PMI_ID=0 MPI_LOCALNRANKS=2                       | MPI_LOCALNRANKS=2
            SLURM_PROCID=0 SLURM_NTASKS=1 PMIX_RANK=3                                              | PMIX_RANK=3
            SLURM_PROCID=0 SLURM_NTASKS=1 WORLD_SIZE=4                                             | WORLD_SIZE=4
            """)
    void shouldRefuseLaunchersThatContradictEachOther(String variables, String named) {
        assertThatThrownBy(() -> job(variables))
                .isInstanceOf(UsageException.class)
                .hasMessageContainingAll("contradict each other", named, "set BRAID_RANK");
    }

    @Test
    void shouldWarnWhenItsOwnVariablesMakeAJobOfOneAmongSeveralProcesses() {
        try (CapturedLog log = new CapturedLog()) {
            assertThat(job("BRAID_RANK=0 BRAID_WORLD_SIZE=1 PMI_RANK=0 PMI_SIZE=31")
                            .size())
                    .isOne();
            assertThat(log.lines()).singleElement().asString().contains("a job of its own", "PMI_SIZE=31");
        }
    }

    @Test
    void shouldKnowSrunsOwnPmiVariablesFromMpiexecs() {
        String step = SLURM + SECRET + "SLURM_STEP_NODELIST=n[3-4] SLURM_JOB_NODELIST=n[1-4] PMI_RANK=1 PMI_SIZE=2";
        assertThat(job(step).address().first().host()).isEqualTo("n3");
        assertThat(job(step + " MPI_LOCALNRANKS=1").address().first().host()).isEqualTo("n1");
    }

    @Test
    void shouldNotTakeTorchrunsDefaultRunIdForASecret() {
        String torch = "RANK=0 WORLD_SIZE=2 MASTER_ADDR=localhost TORCHELASTIC_RUN_ID=";
        assertThat(job(torch + "none").address().jobSecret()).isEmpty();
        assertThat(job(torch + "1234").address().jobSecret()).isEqualTo("1234");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            MASTER_ADDR=localhost                    | false
            MASTER_ADDR=127.0.0.1 LOCAL_WORLD_SIZE=1 | false
            MASTER_ADDR=localhost LOCAL_WORLD_SIZE=2 | true
            BRAID_RENDEZVOUS=localhost:29400         | true
            """)
    void shouldListenOnLoopbackAloneOnlyIfAllRanksAreKnownToBeHere(String variables, boolean loopback)
            throws IOException {
        InetAddress bound = job(SECRET + "RANK=0 WORLD_SIZE=2 " + variables)
                .address()
                .toBind(0)
                .getAddress();
        assertThat(bound.isLoopbackAddress()).isEqualTo(loopback);
        assertThat(bound.isAnyLocalAddress()).isEqualTo(!loopback);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            BRAID_RANK=0 BRAID_WORLD_SIZE=2 BRAID_RENDEZVOUS=node1:29400                        | every node
            BRAID_RANK=1 BRAID_WORLD_SIZE=2 BRAID_LOCAL_SIZE=2 BRAID_RENDEZVOUS=0.0.0.0:29400   | every node
            RANK=1 WORLD_SIZE=2 LOCAL_WORLD_SIZE=1 MASTER_ADDR=node1 TORCHELASTIC_RUN_ID=1234   | every node
            SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2 SLURM_JOB_ID=77 SLURM_STEP_NODELIST=n[3-4]    | before srun
            PMI_RANK=0 PMI_SIZE=2 PMI_JOBID=7 BRAID_RENDEZVOUS=[2001:db8::1]:29400              | before mpiexec
            OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=2 PMIX_NAMESPACE=7 MASTER_ADDR=node1    | -x BRAID_JOB_SECRET
            """)
    void shouldMeetWhereOtherHostsCanReachOnlyWithASecretOrTls(String variables, String cure) {
        assertThatThrownBy(() -> job(variables).address())
                .isInstanceOf(UsageException.class)
                .hasMessageContainingAll("export BRAID_JOB_SECRET=", cure);
        assertThat(job(SECRET + variables).address().first())
                .isEqualTo(job(TLS + variables).address().first());
    }

    @Test
    void shouldTakeOpenMpisKeyForASecretOnlyWhereMpirunStartedTheRanks() {
        String mpirun = "OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=2 OMPI_MCA_orte_precondition_transports=5f-3a"
                + " BRAID_RENDEZVOUS=node1:29400";
        assertThat(job(mpirun).address().jobSecret()).isEqualTo("5f-3a");
        assertThatThrownBy(() -> job(mpirun + " RANK=0 WORLD_SIZE=4").address())
                .hasMessageContaining("neither a secret");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "RANK=0 WORLD_SIZE=2 BRAID_RENDEZVOUS=[::1]:29400",
                "RANK=0 WORLD_SIZE=2 MASTER_ADDR=localhost",
                "RANK=0 WORLD_SIZE=2 LOCAL_WORLD_SIZE=1 MASTER_ADDR=127.0.0.1",
                "RANK=0 WORLD_SIZE=2 LOCAL_WORLD_SIZE=2 MASTER_ADDR=node1",
                "PMI_RANK=0 PMI_SIZE=2 MPI_LOCALNRANKS=2 PMI_JOBID=7",
                SLURM + "SLURM_STEP_TASKS_PER_NODE=2 SLURM_STEP_NODELIST=n3"
            })
    void shouldMeetOnLoopbackAloneWithoutASecret(String variables) throws IOException {
        RendezvousAddress address = job(variables).address();

        assertThat(address.toBind(0).getAddress())
                .matches(InetAddress::isLoopbackAddress)
                .isEqualTo(InetAddress.getByName(address.first().host()));
    }

    private static Job job(String assignments) {
        return Job.require(Config.of(Variables.parse(assignments.strip())));
    }
}
