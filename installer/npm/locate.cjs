// Prints the folder of the executables for this machine, for the scripts in bin/.

const { dirname, join } = require("node:path");
const { optionalDependencies = {} } = /** @type {{optionalDependencies?: object}} */ (require("./package.json"));

const name = `maestro-hooks-${process.platform}-${process.arch}`;
try {
  console.log(join(dirname(require.resolve(`${name}/package.json`)), "bin"));
} catch {
  console.error(
    name in optionalDependencies
      ? `maestro: the package ${name} is missing. Install maestro-hooks again, with --include=optional.`
      : `maestro: there is no build for ${process.platform} on ${process.arch}. On Windows, use WSL.`,
  );
  process.exitCode = 1;
}
