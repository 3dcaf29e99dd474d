# SPDX-License-Identifier: GPL-2.0
"""Events, filters, refusals and `doctor`, on machines that are described in sysfs and /proc."""
import errno
import re
import shlex
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import ON_X86, PERF, PROGRAMS, perf, reference, run
from recorder import X86_FORMAT, describe_machine, need_perf_events, record, workload
from software import needs_source


@pytest.fixture(scope="session")
def deny(tmp_path_factory):
    program = tmp_path_factory.mktemp("deny") / "deny"
    run("gcc", "-o", program, PROGRAMS / "deny_perf_events.c")
    return lambda code, *args, **options: run(program, code, PERF, *args, check=False, **options)


def plan(folder, machine, arguments, check=True, **env):
    return perf("record", "--dry-run", "-v", *shlex.split(arguments), "true", check=check,
                env={**describe_machine(folder, machine), **env})


@pytest.mark.parametrize("machine, arguments, expected", [
    ("intel", "", "cycles:P: type=0 config=0 freq=4000 levels=ukh precise=3"),
    ("intel", "-e cycles:u -j any,u -a", "levels=u precise=0 branches=any,u"),
    ("intel", "--branch-filter any,u --event cycles:u --output /dev/null", "branches=any,u"),
    ("intel", "--event=cycles:u --freq=max --branch-filter=any,u", "freq=50000 "),
    ("intel", "--event=br_inst_retired.near_taken:uppp -g --call-graph=fp -b",
     "type=4 config=0x20c4 freq=4000 levels=u precise=3 branches=any"),
    ("intel", "-e BR_INST_RETIRED.NEAR_TAKEN:k -a -N -b -c 500009",
     "config=0x20c4 period=500009 levels=k "),
    ("zen4", "--pfm-events RETIRED_TAKEN_BRANCH_INSTRUCTIONS:k -a -N -b -c 500009",
     "config=0xc4 period=500009 levels=k "),
    ("zen4", "--pfm-event RETIRED_TAKEN_BRANCH_INSTRUCTIONS:k -b", "config=0xc4 "),
    ("zen4", "-j any,u -e ex_ret_brn_tkn", "type=4 config=0xc4 "),
    ("zen3", "-b -e cpu/branch-brs/ -c 1000037", "config=0xc4 period=1000037 levels=ukh "),
    ("intel", "-e cpu/event=0xc4,umask=0x20/pu -b", "config=0x20c4 freq=4000 levels=u precise=1"),
    ("zen4", "-e cpu/event=0x1c4,edge,cmask=2,period=7,name=x/", "x: type=4 config=0x1020400c4 "
     "period=7 "),
    ("intel", "-e MEM-loads:u", "config=0x1cd config1=0x3 "),
    ("intel", "-e cpu/mem-loads,ldlat=30/", "config=0x1cd config1=0x1e "),
    ("intel", "-e cpu/instructions/k", "type=0 config=0x1 freq=4000 levels=k "),
    ("intel", "-e r1a8:uk", "type=4 config=0x1a8 freq=4000 levels=uk "),
    ("intel", "-e cycles/freq=99/u -c 5", "freq=99 levels=u "),
    ("intel", "-e dTLB-store-misses", "type=3 config=0x10103 "),
    ("intel", "-e taken-branches", "config=0x20c4 "),
    ("zen4", "-e taken-branches", "config=0xc4 "),
    ("brbe", "-e taken-branches:u -b", "type=8 config=0x21 "),
    ("brbe", "-e armv8_pmuv3/br_retired/", "type=8 config=0x21 "),
    ("hybrid", "-e taken-branches:u", "cpu_atom/taken-branches/u: type=10 config=0xc0c4 "),
    ("hybrid", "-e taken-branches:u", "cpu_core/taken-branches/u: type=4 config=0x20c4 "),
    ("hybrid", "-e cycles", "cpu_atom/cycles/: type=0 config=0xa00000000 "),
    ("hybrid", "-e cpu_core/cycles/", "dummy:u: type=1 config=0x9 "),
    ("intel", "-j u", "branches=any,u\n"),
    ("intel", "-j ANY_CALL,hv,k,priv,save_type", "branches=any_call,k,hv,save_type,priv\n"),
    ("intel", "--call-graph lbr", "branches=stack,u,no_flags,no_cycles,hw_index\n"),
    ("intel", "-b -e cycles,cs", "cs: type=1 config=0x3 freq=4000 levels=ukh precise=0\n"),
    ("intel", "-F 60000", "raise sysctl kernel.perf_event_max_sample_rate"),
    ("intel", "-b --branch-source=software", "config2=0x20 period=1000000 levels=u "),
    ("intel", "-b --branch-source=software --branch-depth 64 -F 250", "0x40 period=4000000"),
])
def test_events_and_filters(tmp_path, machine, arguments, expected):
    assert expected in plan(tmp_path, machine, arguments).stderr


@pytest.mark.parametrize("rate, is_cut", [
    ("-F 10000", False), ("-F max", False), ("-F 10001", True), ("-F 60000", True),
    ("-c 99999", True), ("-e cycles/freq=20000/u", True)])
def test_the_software_source_names_its_own_limit(tmp_path, rate, is_cut):
    said = plan(tmp_path, "intel", f"-b --branch-source=software {rate}").stderr
    assert "period=100000 " in said and "the kernel allows" not in said
    assert ("at most 10000 samples a second" in said) == is_cut


def test_libpfm_names(tmp_path):
    """The library knows only the CPUs of its own architecture."""
    cpu, name, expected = (("skl", "BR_INST_RETIRED:NEAR_CALL:c=1", 0x010002c4) if ON_X86 else
                           ("arm_n1", "BR_RETIRED", 0x21))
    result = plan(tmp_path, "intel", f"--pfm-events {name}:u", LIBPFM_FORCE_PMU=cpu)
    config = int(re.search(r"type=4 config=(\S+) .* levels=u ", result.stderr)[1], 16)
    assert config & 0xff00ffff == expected


def test_each_filter_sets_the_bit_that_perf_does(tmp_path):
    need_perf_events()
    bits = {"any_ret": "ANY_RETURN", "ind_jmp": "IND_JUMP", "stack": "CALL_STACK", "u": "USER",
            "k": "KERNEL", "save_type": "TYPE_SAVE", "priv": "PRIV_SAVE", "counter": "COUNTERS"}
    names = ("any any_call any_ret call ind_call ind_jmp cond abort_tx in_tx no_tx stack u k hv "
             "save_type priv no_flags no_cycles hw_index counter").split()

    def attempt(name):
        return reference("record", "-vv", "-o", "/dev/null", "-e", "cpu-clock", "-j",
                         f"{name},cond", "--no-bpf-event", "true", check=False).stderr

    # perf sleeps for two seconds after each refusal.
    with ThreadPoolExecutor(len(names)) as pool:
        attempts = list(pool.map(attempt, names))
    for name, theirs in zip(names, attempts):
        ours = plan(tmp_path, "intel", f"-j {name},cond").stderr.split("branches=")[1].strip()
        assert set(re.search(r"branch_sample_type +(\S+)", theirs)[1].split("|")) == \
            {bits.get(word, word.upper()) for word in ours.split(",")}


@pytest.mark.parametrize("arguments, status, message", [
    ("-j anything", 129, "unknown branch filter 'anything'; choose among any,any_call"),
    ("-j any,", 129, "unknown branch filter ''"),
    ("-b -j cond", 129, "one -b or one -j"),
    ("-e cycles:x", 129, "'x' is no modifier"),
    ("-e cycles:pppp", 129, "most precise"),
    ("-e cycles,", 129, "name is missing"),
    ("-e cpu/event=1", 129, "closing '/'"),
    ("-e cpu/umask=0x100/", 129, "0x100 does not fit 'umask'"),
    ("-e cpu/event=1z/", 129, "not a 64-bit number"),
    ("-e cycles/period=0/", 129, "out of range"),
    ("-c 0", 129, "not a number from 1"),
    ("-c 1 -F 1", 129, "not both"),
    ("-F -3", 129, "not a number from 1"),
    ("-C 1-", 129, "no list of CPUs"),
    ("-C 7", 129, "CPU 7 is not online"),
    ("-p 1x", 129, "no list of ids"),
    ("-p 1 -a", 129, "not both"),
    ("-m 3X", 129, "not a number of pages"),
    ("-m 3a", 129, "not a number of pages"),
    ("-m 2G", 129, "up to 1G"),
    ("-z23", 129, "from 1 to 22"),
    ("--call-graph dwarf,70000", 129, "from 1 to 65528"),
    ("--call-graph guess", 129, "is not fp"),
    ("--filter x", 129, "must follow"),
    ("--no-event", 129, "cannot be negated"),
    ("-b --branch-depth 65", 129, "from 1 to 64"),
    ("--branch-source software", 129, "need -b or -j"),
    ("-b --branch-source emulated", 129, "not auto, hardware or software"),
    ("-e cylces", 1, "the event 'cylces'"),
    ("--pfm-events NO_SUCH:THING", 1, "the event 'NO_SUCH:THING'"),
    ("-e {cycles,instructions}", 1, "groups of events"),
    ("-e intel_pt//u", 1, "hardware trace"),
    ("-e cycles:S", 1, "the event modifier 'S'"),
    ("-e cpu/bogus=1/", 1, "the event term 'bogus'"),
    ("--overwrite", 1, "the option --overwrite"),
    ("--branch-source software -j any,k", 1, "user code only"),
    ("--branch-source software -j any,hv", 1, "user code only"),
    ("--branch-source software -b -e cycles:k", 1, "user code only"),
    ("--branch-source software -b -a", 1, "follows processes, not CPUs"),
    ("--branch-source software -b -C 0", 1, "follows processes, not CPUs"),
    ("--branch-source software --call-graph lbr", 1, "no call-stack mode"),
    ("--branch-source software -b -e branch-misses", 1, "cannot stand in for 'branch-misses'"),
])
def test_bad_command_lines(tmp_path, arguments, status, message):
    result = plan(tmp_path, "intel", arguments, check=False)
    assert (result.returncode, message in result.stderr) == (status, True), result.stderr


@pytest.mark.parametrize("machine", ["zen4-no-freeze", "our-driver-no-freeze"])
def test_without_freeze(tmp_path, machine):
    narrowed = plan(tmp_path, machine, "-b").stderr
    assert "user branches only" in narrowed and "branches=any,u\n" in narrowed
    for explicit in "-j any,k", "-j any,u,k", "-b -e cycles:k":
        warned = plan(tmp_path, machine, explicit).stderr
        assert re.search("warning: .*cannot freeze.*use -j any,u", warned)
        assert "branches=any,u\n" not in warned
    for exact in "-j any,u", "-b -e cycles:u":
        assert "freeze" not in plan(tmp_path, machine, exact).stderr
    doctor = perf("doctor", env=describe_machine(tmp_path, machine), check=False).stdout
    assert re.search("kernel +no: this AMD CPU cannot freeze", doctor)
    assert re.search("Kernel AutoFDO and Propeller +no", doctor)


@pytest.mark.parametrize("machine", ["zen4", "our-driver-freeze", "intel", "zen3"])
def test_with_freeze_nothing_is_narrowed(tmp_path, machine):
    assert plan(tmp_path, machine, "-b").stderr.endswith("branches=any\n")


@needs_source
@pytest.mark.parametrize("machine, traits, code, cause", [
    ("vm", {}, errno.ENOENT, "virtual machine whose hypervisor gives it no PMU"),
    ("vm", {"paranoid": 3, "privileged": False}, errno.EACCES, "gives it no PMU"),
    ("vm-with-pmu", {}, errno.EOPNOTSUPP, "hypervisor hides the branch hardware"),
    ("zen2", {}, errno.EOPNOTSUPP, "before Zen 3 have no branch stack"),
    ("zen3", {}, errno.EINVAL, "-b -e cpu/branch-brs/ and a fixed period"),
    ("zen3-without-driver", {}, errno.EOPNOTSUPP, "built without the driver"),
    ("arm", {}, errno.EOPNOTSUPP, "no BRBE"),
    ("intel", {"paranoid": 3, "privileged": False}, errno.EACCES, "perf_event_paranoid is 3"),
    ("intel", {"seccomp": 2}, errno.EPERM, "a seccomp filter"),
    ("intel", {"seccomp": 2}, errno.ENOSYS, "a seccomp filter"),
    ("intel", {}, errno.EBUSY, "another program has the PMU"),
])
def test_one_cause_in_record_and_doctor(tmp_path, deny, machine, traits, code, cause):
    env = describe_machine(tmp_path, machine, **traits)
    line = "record", "-o", tmp_path / "data", "-e", "cycles:u", "-j", "any,u"
    refused = deny(code, *line, "--branch-source=hardware", "true", env=env)
    assert refused.returncode == 1 and cause in refused.stderr
    assert not (tmp_path / "data").exists()
    assert deny(code, *line, "true", env={**env, "BRPERF_BRANCH_SOURCE": "hardware"}).returncode

    doctor = deny(code, "doctor", env=env)
    remedy = re.search(r"Hardware branches, user +no.*?(?:remedy: |same reason)(.*?)\n",
                       doctor.stdout, re.S)[1]
    assert cause in doctor.stdout and remedy in refused.stderr and doctor.returncode == 0
    assert "perf record -j any,u --branch-source=software" in doctor.stdout

    fallen_back = deny(code, *line, *workload(), env=env)
    notice, = [said for said in fallen_back.stderr.splitlines() if "software" in said]
    assert "using the software branch source" in notice and cause in notice
    assert "mix_leaf" in perf("script", "-i", tmp_path / "data", "-F", "brstacksym").stdout


@pytest.mark.parametrize("arguments, remedy", [
    ("-j any,k", "kernel profiling to ordinary users; run as root, or set sysctl "
     "kernel.perf_event_paranoid=1"),
    ("-a -j any,u", "perf_event_paranoid=0"),
])
def test_refusal_names_the_paranoid_level(tmp_path, deny, arguments, remedy):
    result = deny(errno.EACCES, "record", "-o", "/dev/null", *arguments.split(), "true",
                  env=describe_machine(tmp_path, "intel", privileged=False))
    assert result.returncode == 1 and remedy in result.stderr
    assert "Software cannot step in" in result.stderr


@needs_source
@pytest.mark.parametrize("arguments", [
    "-e cycles:u -j any,u",
    "--event=cycles:u --freq=max --branch-filter=any,u",
    "--event=br_inst_retired.near_taken:uppp --branch-filter=any,u -g --call-graph=fp",
    "-b -e cpu/branch-brs/ -c 1000037",
    "-e cpu/event=0xc4,umask=0x20/pu -b",
    "-j any,u -e ex_ret_brn_tkn",
    "--pfm-events RETIRED_TAKEN_BRANCH_INSTRUCTIONS:u -N -b -c 500009",
    "-b -e taken-branches",
])
def test_the_usual_lines_work_without_a_pmu(tmp_path, deny, arguments):
    result = deny(errno.ENOENT, "record", "-o", tmp_path / "data", *arguments.split(), *workload(),
                  env=describe_machine(tmp_path, "vm"))
    assert result.returncode == 0, result.stderr
    assert "mix_leaf" in reference("script", "-i", tmp_path / "data", "-F", "brstacksym").stdout


def test_a_pmu_from_sysfs_is_opened_and_described(tmp_path):
    need_perf_events()
    software = {"type": 1, **X86_FORMAT, "events/ticks": "event=1", "caps/pmu_name": "made-up"}
    env = describe_machine(tmp_path, "intel", pmus={"cpu": software})
    record(tmp_path / "data", "-e", "cpu/ticks,period=200003/u", *workload(), env=env)
    header = reference("report", "-i", tmp_path / "data", "--header-only").stdout
    assert re.search(r"name = cpu/ticks,period=200003/u.*TASK_CLOCK.* = 200003", header)
    assert "cpu pmu capabilities: pmu_name=made-up" in header
