"""A methods paragraph for a manuscript, with the items that TRIPOD+AI and REMARK ask for."""

from typing import Any

from metafs_cli.core.decisions import Code
from metafs_cli.core.text import count
from metafs_cli.core.version import __version__
from metafs_cli.report.data_methods import preprocessing_sentences, reading_sentences
from metafs_cli.report.methods import Methods
from metafs_cli.report.references import REFERENCES
from metafs_cli.report.signature.against import against_methods
from metafs_cli.report.signature.clinical import clinical_of
from metafs_cli.report.signature.sentences import nouns
from metafs_cli.report.signature.subgroups import has_effects
from metafs_cli.report.wording import listed, wording_of
from metafs_cli.signature.evaluation import Evaluation
from metafs_cli.signature.model import Signature
from metafs_cli.signature.study import Study

_REFERENCES = REFERENCES | {
    "Collins et al. 2024": "Collins GS, Moons KGM, Dhiman P, et al. (2024). TRIPOD+AI statement: "
    "updated guidance for reporting clinical prediction models that use regression or machine "
    "learning methods. BMJ 385:e078378.",
    "Crowson et al. 2016": "Crowson CS, Atkinson EJ, Therneau TM (2016). Assessing calibration of "
    "prognostic risk scores. Stat Methods Med Res 25:1692-1706.",
    "DeLong et al. 1988": "DeLong ER, DeLong DM, Clarke-Pearson DL (1988). Comparing the areas "
    "under two or more correlated receiver operating characteristic curves: a nonparametric "
    "approach. Biometrics 44:837-845.",
    "Graf et al. 1999": "Graf E, Schmoor C, Sauerbrei W, Schumacher M (1999). Assessment and "
    "comparison of prognostic classification schemes for survival data. Stat Med 18:2529-2545.",
    "Van Calster et al. 2019": "Van Calster B, McLernon DJ, van Smeden M, Wynants L, Steyerberg EW "
    "(2019). Calibration: the Achilles heel of predictive analytics. BMC Med 17:230.",
    "DerSimonian and Laird 1986": "DerSimonian R, Laird N (1986). Meta-analysis in clinical "
    "trials. Control Clin Trials 7:177-188.",
    "McShane et al. 2005": "McShane LM, Altman DG, Sauerbrei W, Taube SE, Gion M, Clark GM (2005). "
    "Reporting recommendations for tumor marker prognostic studies (REMARK). "
    "J Natl Cancer Inst 97:1180-1184.",
    "Vickers and Elkin 2006": "Vickers AJ, Elkin EB (2006). Decision curve analysis: a novel "
    "method for evaluating prediction models. Med Decis Making 26:565-574.",
}
_TO_ADD = (
    "[For TRIPOD+AI (Collins et al. 2024) and REMARK (McShane et al. 2005), add what the data do "
    "not show: the setting, dates and eligibility, treatments, the assay and whether it was "
    "blind to the outcome, the outcome's definition, the reason for the sample size, and any "
    "other analyses that were tried.]"
)


def study_methods(study: Study[Any]) -> Methods:
    internal, words, protocol = study.internal, nouns(study), study.protocol
    clinical, optimizer = clinical_of(internal.task), study.optimizer
    source = f" ({study.citation})" if study.citation else ""
    candidates = count(study.n_features, f"candidate {words.feature}")
    candidates += ", from a list given in advance" if study.is_given_list else ""
    cited = (
        f"; {optimizer.citation}"
        if optimizer.citation and "metafs" not in optimizer.citation
        else ""
    )
    cap = f", with a limit of {protocol.max_features}" if protocol.max_features else ""
    model = wording_of(internal.task).models.get(study.model, clinical.model)
    rivals = [
        name
        for name, rival in {
            "the covariates alone": internal.covariates_only,
            f"the {words.features} alone": study.genes_only,
            "a LASSO model with a cross-validated penalty": study.lasso,
            f"a model of all {words.features}": study.all_genes,
        }.items()
        if rival
    ]
    sentences = [
        f"The model was developed on {_samples(internal)}{source}, with {candidates}.",
        *reading_sentences(internal.decisions, words.feature),
        *preprocessing_sentences(
            study.preprocessing, study.normalization.method, "median", words.feature
        ),
        f"{'The pooled values were' if study.cohorts else f'Each {words.feature} was'} "
        f"standardised{_clipping(study.signature)}.",
        f"The method '{optimizer.name}' ({optimizer.title}{cited}) chose "
        f"{count(len(study.genes), words.feature)}{cap}, for {model}.",
        *_covariates(study.signature),
        *(_by_cohort(study) if study.cohorts else _by_folds(study)),
    ]
    if rivals:
        sentences.append(
            f"It was compared with {listed(rivals)} on the same folds, by two-sided paired tests "
            "without adjustment for their number."
        )
    sentences += _subgroups(internal)
    sentences += against_methods(internal)
    sentences += _external(study.external) if study.external else []
    sentences.append(clinical.methods(internal.link, external=bool(study.external)))
    return _methods(sentences, study.versions["metafs"])


def validation_methods(signature: Signature, evaluation: Evaluation[Any]) -> Methods:
    clinical = clinical_of(evaluation.task)
    sentences = [
        f"The signature is {clinical.model}, with {count(len(signature.genes), 'predictor')}, "
        f"developed on {count(signature.training.n_samples, 'sample')}.",
        *_covariates(signature),
        *_external(evaluation),
        clinical.methods(signature.link, external=True),
    ]
    return _methods(sentences, __version__)


def published_methods(rule: str, evaluation: Evaluation[Any]) -> Methods:
    sentences = [
        f"{rule} It was tested in {_samples(evaluation)}, with intervals from resampling them.",
        *reading_sentences(evaluation.decisions, "gene"),
        *_pooling(evaluation),
        *against_methods(evaluation),
        *_adjustment(evaluation),
        *_subgroups(evaluation),
    ]
    return _methods(sentences, __version__)


def _by_folds(study: Study[Any]) -> list[str]:
    internal, protocol = study.internal, study.protocol
    repeats = len(internal.tests) // protocol.heldout_folds
    times = {1: "once", 2: "twice"}.get(repeats, f"{repeats} times")
    together = ", and related samples stayed in one fold" if internal.cohort.groups else ""
    return [
        f"For internal validation, {protocol.heldout_folds}-fold stratified cross-validation was "
        f"done {times} (seed {protocol.seed}){together}. "
        "Preprocessing, selection, tuning and fitting were all repeated within each training set.",
        f"The {internal.metric.title} was pooled within each repeat and averaged. Its 95% interval "
        "is the widest of those from a bootstrap of the samples, from the corrected resampled "
        "variance (Nadeau and Bengio 2003) and, for a proportion, from Wilson's formula "
        "(Wilson 1927). Because the final model has more training samples than any fold, the upper "
        "limit, or the chance level if that was higher, was raised by half of the upper margin.",
    ]


def _by_cohort(study: Study[Any]) -> list[str]:
    folds = "by leaving out training cohorts" if len(study.cohorts) > 2 else "by folds within it"
    others = "the others" if len(study.cohorts) > 2 else "the other"
    return [
        "In internal-external cross-validation, each cohort was held out in turn (seed "
        f"{study.protocol.seed}). Selection and fitting were repeated on {others}, with tuning "
        f"{folds}. The final model was fitted to all cohorts.",
        *_pooling(study.internal),
    ]


def _pooling(evaluation: Evaluation[Any]) -> list[str]:
    if not evaluation.cohorts:
        return []
    doubled = ", with the variance doubled because the cohorts also trained each other's models"
    sentences = [
        f"The {evaluation.metric.title} was computed in each cohort, and averaged with the "
        "cohorts' effective sizes as weights. Its 95% interval comes from a bootstrap of the "
        f"patients{'' if evaluation.external else doubled}.",
        "Heterogeneity was estimated by the method of DerSimonian and Laird 1986.",
    ]
    if evaluation.heterogeneity and evaluation.heterogeneity.new_cohort:
        sentences.append(
            "The prediction interval for a new cohort uses Student's t, with one degree of "
            "freedom fewer than there are cohorts."
        )
    return sentences


def _samples(evaluation: Evaluation[Any]) -> str:
    outcome = evaluation.outcome
    described = wording_of(evaluation.task).describe(outcome)
    return f"{count(len(outcome), 'sample')} with a known outcome [{described}]"


def _clipping(signature: Signature | None) -> str:
    clip = signature and signature.formula.clip
    return f" and limited to ±{clip:g} standard deviations" if clip else ""


def _covariates(signature: Signature | None) -> list[str]:
    if not (signature and signature.wanted.covariates):
        return []
    return [
        f"The covariates ({listed(signature.wanted.covariates)}) were always in the model, "
        "categories as indicators, and a missing value was replaced by the mean."
    ]


def _external(evaluation: Evaluation[Any]) -> list[str]:
    scaling = "with the training means and standard deviations"
    if evaluation.aligned:
        scaling = "after each predictor was standardised within that cohort, without its outcomes"
    size = len(evaluation.cohorts)
    where = (
        f"{size} external cohorts, each on its own, with a total" if size else "an external cohort"
    )
    others = [each for each in evaluation.decisions or () if each.code != Code.COHORT_ALIGNED]
    steps = reading_sentences(others, "predictor")
    return [
        f"The locked model was applied without refitting to {where} of "
        f"{_samples(evaluation)}, {scaling}. Intervals there come from resampling the patients, "
        "and are at least as wide as Wilson's for a proportion.",
        *(f"There, {text[0].lower()}{text[1:]}" for text in steps),
        *_pooling(evaluation),
        *against_methods(evaluation),
        *_adjustment(evaluation),
        *_subgroups(evaluation),
    ]


def _adjustment(evaluation: Evaluation[Any]) -> list[str]:
    if not evaluation.covariate_names:
        return []
    return [
        f"The standardised score and the covariates ({listed(evaluation.covariate_names)}) were "
        "examined in univariable models, and in a multivariable model of the patients with "
        "complete values. What the score adds was assessed by a likelihood-ratio test."
    ]


def _subgroups(evaluation: Evaluation[Any]) -> list[str]:
    if not evaluation.subgroups:
        return []
    has_tests = has_effects(evaluation)
    tests = ", with likelihood-ratio tests of interaction that were not adjusted for their number"
    return [
        f"The {'' if evaluation.external else 'held-out '}predictions were also scored within the "
        f"subgroups of {listed(evaluation.subgroups)}{tests * has_tests}."
    ]


def _methods(sentences: list[str], version: str) -> Methods:
    paragraph = " ".join([*sentences, f"The analysis used metafs {version}.", _TO_ADD])
    return Methods(paragraph, sorted(full for key, full in _REFERENCES.items() if key in paragraph))
