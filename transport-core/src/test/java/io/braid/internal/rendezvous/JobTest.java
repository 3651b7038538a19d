package io.braid.internal.rendezvous;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.braid.UsageException;
import io.braid.internal.config.Config;
import io.braid.internal.config.syntax.HostPort;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class JobTest {
    private static final String SLURM = "SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2 SLURM_NTASKS=8 SLURM_JOB_ID=77 ";

    @Test
    void shouldPreferTheInnermostLauncher() {
        Job torch = job(SLURM + "RANK=5 WORLD_SIZE=16 MASTER_ADDR=node1 MASTER_PORT=29500");
        assertThat(torch.rank()).isEqualTo(5);
        assertThat(torch.endpoint()).isEqualTo(new HostPort("node1", 29_501));
        assertThat(job("BRAID_RANK=0 BRAID_WORLD_SIZE=3 RANK=5 WORLD_SIZE=16").size())
                .isEqualTo(3);
        assertThat(job(SLURM).size()).isEqualTo(2);
    }

    @Test
    void shouldKeepStepsOfOneSlurmJobApart() {
        Job first = job(SLURM + "SLURM_STEP_NODELIST=n[3-4] SLURM_STEP_ID=0");
        Job second = job(SLURM + "SLURM_STEP_NODELIST=n[3-4] SLURM_STEP_ID=1");
        assertThat(first.endpoint().host()).isEqualTo("n3");
        assertThat(first.endpoint().port()).isNotEqualTo(second.endpoint().port());
        assertThat(first.secret()).isNotEqualTo(second.secret());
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
            SLURM_PROCID=0 SLURM_NTASKS=2                          | with srun
            """)
    void shouldSayWhatIsWrongWithTheVariables(String variables, String words) {
        assertThatThrownBy(() -> job(variables).endpoint())
                .isInstanceOf(UsageException.class)
                .hasMessageContaining(words);
    }

    private static Job job(String assignments) {
        Map<String, String> variables = new HashMap<>();
        for (String assignment : assignments.strip().split(" ", -1)) {
            variables.put(
                    assignment.substring(0, assignment.indexOf('=')),
                    assignment.substring(assignment.indexOf('=') + 1));
        }
        return Job.require(Config.of(variables));
    }
}
