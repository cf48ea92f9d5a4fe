const release = process.env.RELEASE;

module.exports = { ...require("./guide.config.js"), distDir: `build-${release}`, env: { RELEASE: release } };
