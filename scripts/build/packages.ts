/** The .deb and the .rpm, which hold the same files. */
import { basename, dirname } from "node:path";
import { gzipSync } from "node:zlib";
import { VERSION } from "../../lib/base/version.ts";
import { completionsFor } from "../../lib/cli/commands/completions.ts";
import { manPage } from "./man_page.ts";
import { type Architecture, ROOT, run } from "./tools.ts";

const SUMMARY = "Wiring, health and speed of GPU servers and clusters";
const DESCRIPTION = "topo shows how GPUs, NICs and CPUs are connected, and finds what is broken.";
const DEBIAN_NAMES = { x86_64: "amd64", aarch64: "arm64" };

/** `program` is the binary, or a folder with a launcher in it. Returns the paths of the packages. */
export function buildPackages(
  architecture: Architecture,
  program: string,
  folder: string,
  version: string = VERSION,
): string[] {
  const work = Deno.makeTempDirSync({ prefix: "topo-packages-" });
  try {
    stage(program, `${work}/root`);
    return [buildRpm, buildDeb].map((build) => build(architecture, version, work, folder));
  } finally {
    Deno.removeSync(work, { recursive: true });
  }
}

function stage(program: string, root: string): void {
  const place = (path: string) => {
    Deno.mkdirSync(dirname(`${root}/usr/${path}`), { recursive: true });
    return `${root}/usr/${path}`;
  };
  if (Deno.statSync(program).isDirectory) {
    run("cp", ["-r", program, place("lib/topo")]);
    Deno.symlinkSync("../lib/topo/topo", place("bin/topo"));
  } else Deno.copyFileSync(program, place("bin/topo"));

  Deno.writeTextFileSync(place("share/bash-completion/completions/topo"), completionsFor("bash"));
  // Debian's zsh looks in the first of these, and Red Hat's in the second.
  for (const name of ["vendor-completions", "site-functions"]) {
    Deno.writeTextFileSync(place(`share/zsh/${name}/_topo`), completionsFor("zsh"));
  }
  Deno.writeTextFileSync(
    place("share/fish/vendor_completions.d/topo.fish"),
    completionsFor("fish"),
  );
  const page = manPage(new Date().toISOString().slice(0, 10));
  Deno.writeFileSync(place("share/man/man1/topo.1.gz"), gzipSync(page));
  const copies = {
    "lib/systemd/system": ["deploy/topo-metrics.service", "deploy/topo-metrics.timer"],
    "share/topo": [
      "deploy/daemonset.yaml",
      "deploy/npd-monitor.json",
      "deploy/npd-patch.yaml",
      "deploy/npd-topo.sh",
      "scripts/alerts.yml",
      "scripts/slurm_common.sh",
      "scripts/slurm_health_check.sh",
      "scripts/slurm_prolog.sh",
    ],
  };
  for (const [target, files] of Object.entries(copies)) {
    for (const file of files) {
      Deno.copyFileSync(`${ROOT}/${file}`, place(`${target}/${basename(file)}`));
    }
  }
  // The packages own no file in /etc, so an upgrade or a removal leaves the site's files alone.
  Deno.mkdirSync(`${root}/etc/topo`, { recursive: true });
  run("chmod", ["-R", "u+w,go=rX", root]);
}

function buildDeb(
  architecture: Architecture,
  version: string,
  work: string,
  folder: string,
): string {
  const path = `${folder}/topo_${version}_${DEBIAN_NAMES[architecture]}.deb`;
  const control = [
    "Package: topo",
    `Version: ${version}`,
    `Architecture: ${DEBIAN_NAMES[architecture]}`,
    "Maintainer: The topo project",
    "Section: admin",
    "Priority: optional",
    "Depends: libc6, libgcc-s1 | libgcc1",
    `Description: ${SUMMARY}`,
    ` ${DESCRIPTION}\n`,
  ];
  Deno.mkdirSync(`${work}/root/DEBIAN`);
  Deno.chmodSync(`${work}/root/DEBIAN`, 0o755);
  Deno.writeTextFileSync(`${work}/root/DEBIAN/control`, control.join("\n"));
  run("dpkg-deb", ["--root-owner-group", "-Zgzip", "-z6", "--build", `${work}/root`, path]);
  return path;
}

function buildRpm(
  architecture: Architecture,
  version: string,
  work: string,
  folder: string,
): string {
  const name = `topo-${version}-1.${architecture}.rpm`;
  const ownFolders = ["-path", "*/topo", "-prune", "-o", "!", "-type", "d"];
  const files = run("find", ["usr", "(", ...ownFolders, ")", "-printf", "/%p\n"], {
    cwd: `${work}/root`,
  });
  const spec = [
    // The program's code follows the end of the executable, and stripping would cut it off.
    "%global __os_install_post %{nil}",
    "%global _build_id_links none",
    "%global _binary_payload w6.gzdio",
    `%global _rpmfilename ${name}`,
    "Name: topo",
    `Version: ${version}`,
    "Release: 1",
    `Summary: ${SUMMARY}`,
    "License: Unspecified",
    "AutoReqProv: no",
    "Requires: libc.so.6()(64bit), libgcc_s.so.1()(64bit)",
    `%description\n${DESCRIPTION}`,
    `%install\ncp -a '${work}/root/usr' '${work}/root/etc' %{buildroot}/`,
    `%files\n%defattr(-,root,root)\n%dir /etc/topo\n${files}`,
  ];
  Deno.writeTextFileSync(`${work}/topo.spec`, spec.join("\n"));
  const folders = ["--define", `_topdir ${work}/rpm`, "--define", `_rpmdir ${folder}`];
  run("rpmbuild", ["-bb", "--target", architecture, ...folders, `${work}/topo.spec`]);
  return `${folder}/${name}`;
}
