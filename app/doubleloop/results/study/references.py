"""The publications that describe the methods, and how a text cites them."""

from collections.abc import Callable
from dataclasses import dataclass

# From the keys of some references to their citation, which begins with a space.
Cite = Callable[..., str]


@dataclass(frozen=True)
class Reference:
    """A publication. `where` has its journal, year, volume and pages."""

    authors: str
    title: str
    where: str
    # As a sentence cites it.
    short: str

    def __str__(self) -> str:
        return f"{self.authors}. {self.title}. {self.where}."


def by_author_and_year(*keys: str) -> str:
    """A citation for a text that has no list of references."""
    return f" ({'; '.join(REFERENCES[key].short for key in keys)})" if keys else ""


REFERENCES = {
    "nested": Reference(
        "Varma S, Simon R",
        "Bias in error estimation when using cross-validation for model selection",
        "BMC Bioinformatics 2006;7:91",
        "Varma and Simon, 2006",
    ),
    "tripod": Reference(
        "Collins GS, Moons KGM, Dhiman P, et al",
        "TRIPOD+AI statement: updated guidance for reporting clinical prediction models that use regression or machine "
        "learning methods",
        "BMJ 2024;385:e078378",
        "Collins et al., 2024",
    ),
    "sample size": Reference(
        "Riley RD, Ensor J, Snell KIE, et al",
        "Calculating the sample size required for developing a clinical prediction model",
        "BMJ 2020;368:m441",
        "Riley et al., 2020",
    ),
    "delong": Reference(
        "DeLong ER, DeLong DM, Clarke-Pearson DL",
        "Comparing the areas under two or more correlated receiver operating characteristic curves: a nonparametric "
        "approach",
        "Biometrics 1988;44:837-45",
        "DeLong et al., 1988",
    ),
    "wilson": Reference(
        "Wilson EB",
        "Probable inference, the law of succession, and statistical inference",
        "J Am Stat Assoc 1927;22:209-12",
        "Wilson, 1927",
    ),
    "corrected t": Reference(
        "Nadeau C, Bengio Y",
        "Inference for the generalization error",
        "Mach Learn 2003;52:239-81",
        "Nadeau and Bengio, 2003",
    ),
    "holm": Reference(
        "Holm S", "A simple sequentially rejective multiple test procedure", "Scand J Stat 1979;6:65-70", "Holm, 1979"
    ),
    "ranks": Reference(
        "Dem\u0161ar J",
        "Statistical comparisons of classifiers over multiple data sets",
        "J Mach Learn Res 2006;7:1-30",
        "Dem\u0161ar, 2006",
    ),
    "permutation": Reference(
        "Ojala M, Garriga GC",
        "Permutation tests for studying classifier performance",
        "J Mach Learn Res 2010;11:1833-63",
        "Ojala and Garriga, 2010",
    ),
    "meta-analysis": Reference(
        "Riley RD, Higgins JPT, Deeks JJ",
        "Interpretation of random effects meta-analyses",
        "BMJ 2011;342:d549",
        "Riley et al., 2011",
    ),
    "calibration": Reference(
        "Van Calster B, McLernon DJ, van Smeden M, Wynants L, Steyerberg EW",
        "Calibration: the Achilles heel of predictive analytics",
        "BMC Med 2019;17:230",
        "Van Calster et al., 2019",
    ),
    "survival validation": Reference(
        "McLernon DJ, Giardiello D, Van Calster B, et al",
        "Assessing performance and clinical usefulness in prediction models with survival outcomes: practical guidance "
        "for Cox proportional hazards models",
        "Ann Intern Med 2023;176:105-14",
        "McLernon et al., 2023",
    ),
    "net benefit": Reference(
        "Vickers AJ, Elkin EB",
        "Decision curve analysis: a novel method for evaluating prediction models",
        "Med Decis Making 2006;26:565-74",
        "Vickers and Elkin, 2006",
    ),
    "gaps": Reference(
        "Zou GY, Donner A",
        "Construction of confidence limits about effect measures: a general approach",
        "Stat Med 2008;27:1693-702",
        "Zou and Donner, 2008",
    ),
    "competing events": Reference(
        "Wolbers M, Blanche P, Koller MT, Witteman JCM, Gerds TA",
        "Concordance for prognostic models with competing risks",
        "Biostatistics 2014;15:526-39",
        "Wolbers et al., 2014",
    ),
    "proportional hazards": Reference(
        "Grambsch PM, Therneau TM",
        "Proportional hazards tests and diagnostics based on weighted residuals",
        "Biometrika 1994;81:515-26",
        "Grambsch and Therneau, 1994",
    ),
    "updating a baseline": Reference(
        "van Houwelingen HC",
        "Validation, calibration, revision and combination of prognostic survival models",
        "Stat Med 2000;19:3401-15",
        "van Houwelingen, 2000",
    ),
    "updating": Reference(
        "Steyerberg EW, Borsboom GJJM, van Houwelingen HC, Eijkemans MJC, Habbema JDF",
        "Validation and updating of predictive logistic regression models: a study on sample size and shrinkage",
        "Stat Med 2004;23:2567-86",
        "Steyerberg et al., 2004",
    ),
    "stability": Reference(
        "Nogueira S, Sechidis K, Brown G",
        "On the stability of feature selection algorithms",
        "J Mach Learn Res 2018;18(174):1-54",
        "Nogueira et al., 2018",
    ),
    "instability": Reference(
        "Riley RD, Collins GS",
        "Stability of clinical prediction models developed using statistical or machine learning methods",
        "Biom J 2023;65:e2200302",
        "Riley and Collins, 2023",
    ),
    "elastic net": Reference(
        "Zou H, Hastie T",
        "Regularization and variable selection via the elastic net",
        "J R Stat Soc B 2005;67:301-20",
        "Zou and Hastie, 2005",
    ),
    "svm": Reference(
        "Cortes C, Vapnik V", "Support-vector networks", "Mach Learn 1995;20:273-97", "Cortes and Vapnik, 1995"
    ),
    "forest": Reference("Breiman L", "Random forests", "Mach Learn 2001;45:5-32", "Breiman, 2001"),
    "extra trees": Reference(
        "Geurts P, Ernst D, Wehenkel L", "Extremely randomized trees", "Mach Learn 2006;63:3-42", "Geurts et al., 2006"
    ),
    "boosting": Reference(
        "Friedman JH",
        "Greedy function approximation: a gradient boosting machine",
        "Ann Stat 2001;29:1189-232",
        "Friedman, 2001",
    ),
    "xgboost": Reference(
        "Chen T, Guestrin C",
        "XGBoost: a scalable tree boosting system",
        "Proc 22nd ACM SIGKDD 2016:785-94",
        "Chen and Guestrin, 2016",
    ),
    "lightgbm": Reference(
        "Ke G, Meng Q, Finley T, et al",
        "LightGBM: a highly efficient gradient boosting decision tree",
        "Adv Neural Inf Process Syst 2017;30",
        "Ke et al., 2017",
    ),
    "catboost": Reference(
        "Prokhorenkova L, Gusev G, Vorobev A, Dorogush AV, Gulin A",
        "CatBoost: unbiased boosting with categorical features",
        "Adv Neural Inf Process Syst 2018;31",
        "Prokhorenkova et al., 2018",
    ),
    "super learner": Reference(
        "van der Laan MJ, Polley EC, Hubbard AE",
        "Super learner",
        "Stat Appl Genet Mol Biol 2007;6:Article 25",
        "van der Laan et al., 2007",
    ),
    "cox": Reference("Cox DR", "Regression models and life-tables", "J R Stat Soc B 1972;34:187-220", "Cox, 1972"),
    "scikit-learn": Reference(
        "Pedregosa F, Varoquaux G, Gramfort A, et al",
        "Scikit-learn: machine learning in Python",
        "J Mach Learn Res 2011;12:2825-30",
        "Pedregosa et al., 2011",
    ),
    "scikit-survival": Reference(
        "P\u00f6lsterl S",
        "scikit-survival: a library for time-to-event analysis built on top of scikit-learn",
        "J Mach Learn Res 2020;21(212):1-6",
        "P\u00f6lsterl, 2020",
    ),
}
