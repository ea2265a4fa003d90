// Reads `cargo metadata --no-deps`, and prints the manifest of a package that asks for every outside
// crate as that workspace does with all its features. Cargo compiles a crate anew for each set of
// features, so another workspace that holds this package finds them all compiled already.

const { packages } = JSON.parse(require("fs").readFileSync(0));
const sections = { dependencies: new Map(), "build-dependencies": new Map() };

for (const { dependencies, features, targets } of packages) {
  const isMacro = targets.some(({ kind }) => kind.includes("proc-macro"));
  for (const { name, rename, req, kind, path, ...asked } of dependencies) {
    if (path) continue;
    const onHost = kind == "build" || isMacro;
    const section = sections[onHost ? "build-dependencies" : "dependencies"];
    const entry = section.get(name) ?? { req, defaults: false, features: new Set() };
    const throughOurs = Object.values(features)
      .flat()
      .map((feature) => feature.split(/\??\//))
      .filter(([crate, feature]) => crate == (rename ?? name) && feature)
      .map(([, feature]) => feature);
    for (const feature of [...asked.features, ...throughOurs]) entry.features.add(feature);
    entry.defaults ||= asked.uses_default_features;
    section.set(name, entry);
  }
}

console.log('[package]\nname = "same-features"\nedition = "2024"\n\n[lib]\npath = "lib.rs"\ntest = false');
for (const [title, section] of Object.entries(sections)) {
  console.log(`\n[${title}]`);
  for (const [name, { req, defaults, features }] of section) {
    const list = JSON.stringify([...features]);
    console.log(`${name} = { version = "${req}", default-features = ${defaults}, features = ${list} }`);
  }
}
